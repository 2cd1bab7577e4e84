use std::ffi::OsStr;
use std::io;
use std::path::Path;
use std::process::ExitCode;

use agentwire_support::process::Group;
use tokio::process::Command;
use tokio::signal::windows::{CtrlBreak, CtrlC, ctrl_break, ctrl_c};

/// Windows sends Ctrl-C and Ctrl-Break to the command too, so this process only has to ignore them.
pub struct Signals {
    _caught: (CtrlC, CtrlBreak),
}

impl Signals {
    pub fn catch() -> io::Result<Self> {
        Ok(Self { _caught: (ctrl_c()?, ctrl_break()?) })
    }
}

/// Finds the program as a shell does, such as `npm.cmd` for `npm`.
pub fn command(program: &OsStr) -> Command {
    Command::new(which::which(program).unwrap_or_else(|_| program.into()))
}

/// Runs the command, and then ends the processes that it left running.
pub async fn run(command: Command, _signals: Signals, _folder: &Path) -> io::Result<ExitCode> {
    let code = Group::spawn(command)?.wait().await?.code().and_then(|code| u8::try_from(code).ok());
    Ok(code.map_or(ExitCode::FAILURE, ExitCode::from))
}
