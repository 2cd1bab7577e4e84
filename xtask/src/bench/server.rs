//! A process that is being measured.

use std::io::{BufRead, BufReader, Lines};
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, bail};
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessesToUpdate, System};

/// It is killed when dropped.
pub struct Server(Child);

impl Server {
    pub fn spawn(command: &mut Command) -> Result<Self> {
        let child = command.stdin(Stdio::null()).spawn();
        child.map(Self).with_context(|| format!("cannot start {}", command.get_program().display()))
    }

    /// The lines of its standard output, which has to be piped.
    pub fn lines(&mut self) -> Lines<BufReader<&mut ChildStdout>> {
        BufReader::new(self.0.stdout.as_mut().expect("it is piped")).lines()
    }

    pub fn check_alive(&mut self) -> Result<()> {
        self.0.try_wait()?.map_or(Ok(()), |status| bail!("the server has ended with {status}"))
    }

    /// Its resident memory.
    pub fn mebibytes(&self) -> Result<f64> {
        self.inspect(|process| process.memory() as f64 / f64::from(1 << 20))
    }

    /// The time that all its threads have run so far, in the kernel too.
    pub fn cpu_seconds(&self) -> Result<f64> {
        self.inspect(|process| process.accumulated_cpu_time() as f64 / 1e3)
    }

    fn inspect(&self, read: impl FnOnce(&Process) -> f64) -> Result<f64> {
        let (pid, mut system) = (Pid::from_u32(self.0.id()), System::new()?);
        let wanted = ProcessRefreshKind::nothing().with_cpu().with_memory();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, wanted);
        system.process(pid).map(read).context("the server has ended")
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
