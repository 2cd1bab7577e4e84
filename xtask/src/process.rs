//! Runs other programs quietly, and shows all of their output if they fail.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Lines};
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, ensure};

/// A command that runs at the root of the workspace.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.current_dir(crate::root());
    command
}

pub trait Run {
    /// Runs the command to completion, and returns its standard output. A non-zero exit code is an error.
    fn run(&mut self) -> Result<String>;
}

impl Run for Command {
    fn run(&mut self) -> Result<String> {
        let program = self.get_program().display().to_string();
        let output = self.output().with_context(|| format!("cannot start {program}"))?;
        let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        ensure!(output.status.success(), "{program} ended with {}\n{stdout}{stderr}", output.status);
        Ok(stdout.into_owned())
    }
}

/// A program that runs in the background until this value is dropped.
pub struct Background(pub Child);

impl Background {
    pub fn spawn(command: &mut Command) -> Result<Self> {
        command.spawn().map(Self).with_context(|| format!("cannot start {}", command.get_program().display()))
    }

    /// Starts the program, and returns the first line that it prints, which says where it listens.
    pub fn start(command: &mut Command) -> Result<(Self, String)> {
        let mut started = Self::spawn(command.stdout(Stdio::piped()))?;
        let line = started.lines().next();
        Ok((
            started,
            line.with_context(|| format!("{} ended without printing anything", command.get_program().display()))??,
        ))
    }

    /// The lines of the program's standard output, which must be piped.
    pub fn lines(&mut self) -> Lines<BufReader<&mut ChildStdout>> {
        BufReader::new(self.0.stdout.as_mut().expect("it is piped")).lines()
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
