use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitCode;
use std::{io, thread};

use agentwire_support::process::{Watchdog, ignores_hangup};
use nix::sys::signal::Signal::{self, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use nix::sys::signal::{kill, killpg};
use nix::unistd::Pid;
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithOrigin;
use signal_hook::low_level::siginfo::Cause;
use tokio::process::Command;
use tokio::sync::mpsc;

/// What a shell adds to the number of the signal that has ended a command.
const SIGNALLED: i32 = 128;

/// The received signals that must be forwarded to the command.
pub struct Signals(mpsc::UnboundedReceiver<Signal>);

impl Signals {
    pub fn catch() -> io::Result<Self> {
        let signals =
            [SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2].into_iter().chain((!ignores_hangup()).then_some(SIGHUP));
        let mut caught = SignalsInfo::<WithOrigin>::new(signals.map(|signal| signal as i32))?;
        let (relay, signals) = mpsc::unbounded_channel();
        thread::Builder::new().name("agentwire-signals".into()).spawn(move || {
            for origin in &mut caught {
                let signal = Signal::try_from(origin.signal).expect("only known signals are caught");
                // Do not forward Ctrl-C. The terminal has already sent it to the command, and many programs abort on a
                // second one.
                let is_typed = origin.cause == Cause::Kernel && matches!(signal, SIGINT | SIGQUIT);
                if !is_typed {
                    let _ = relay.send(signal);
                }
            }
        })?;
        Ok(Self(signals))
    }
}

pub fn command(program: &OsStr) -> Command {
    Command::new(program)
}

/// Runs the command, and then ends the processes that it left running. If this process is killed, the command is ended
/// and `folder` is removed.
pub async fn run(mut command: Command, Signals(mut signals): Signals, folder: &Path) -> io::Result<ExitCode> {
    // In a terminal the command must stay in this process group to read the keyboard. Otherwise it gets its own group,
    // so that a signal reaches all of its child processes.
    let has_group = File::open("/dev/tty").is_err();
    if has_group {
        command.process_group(0);
    }
    let mut watchdog = Watchdog::start(&mut command, Some(folder))?;
    let mut child = command.spawn()?;
    watchdog.started(child.id(), has_group);
    let pid = Pid::from_raw(child.id().expect("it has not been waited for").cast_signed());
    let status = loop {
        tokio::select! {
            status = child.wait() => break status?,
            Some(signal) = signals.recv() => {
                let _ = if has_group { killpg(pid, signal) } else { kill(pid, signal) };
            }
        }
    };
    watchdog.end_but_spare_daemons().await;
    let code = status.code().unwrap_or_else(|| SIGNALLED + status.signal().unwrap_or_default());
    Ok(ExitCode::from(code as u8))
}
