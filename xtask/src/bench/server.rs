//! A process that is being measured.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::process::Background;

pub struct Server {
    pub process: Background,
}

impl Server {
    pub fn spawn(command: &mut Command) -> Result<Self> {
        Ok(Self { process: Background::spawn(command.stdin(Stdio::null()))? })
    }

    pub fn check_alive(&mut self) -> Result<()> {
        self.process.0.try_wait()?.map_or(Ok(()), |status| bail!("the server has ended with {status}"))
    }

    /// The process's resident memory.
    pub fn mebibytes(&self) -> Result<f64> {
        self.inspect(|process| process.memory() as f64 / f64::from(1 << 20))
    }

    /// The total CPU time of all the process's threads so far, in user and kernel mode.
    pub fn cpu_seconds(&self) -> Result<f64> {
        self.inspect(|process| process.accumulated_cpu_time() as f64 / 1e3)
    }

    fn inspect(&self, read: impl FnOnce(&Process) -> f64) -> Result<f64> {
        let (pid, mut system) = (Pid::from_u32(self.process.0.id()), System::new()?);
        let wanted = ProcessRefreshKind::nothing().with_cpu().with_memory();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, wanted);
        system.process(pid).map(read).context("the server has ended")
    }
}
