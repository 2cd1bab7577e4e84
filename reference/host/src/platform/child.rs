//! Runs a command in this process's stead: with its streams and its signals.

#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

#[cfg(unix)]
mod unix {
    use std::ffi::OsStr;
    use std::fs::File;
    use std::os::unix::process::ExitStatusExt;
    use std::process::ExitCode;
    use std::time::Duration;
    use std::{io, thread};

    use nix::sys::signal::Signal::{self, SIGHUP, SIGINT, SIGKILL, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    use nix::sys::signal::{kill, killpg};
    use nix::unistd::Pid;
    use signal_hook::iterator::SignalsInfo;
    use signal_hook::iterator::exfiltrator::WithOrigin;
    use signal_hook::low_level::siginfo::Cause;
    use tokio::process::Command;
    use tokio::sync::mpsc;
    use tokio::time::{sleep, timeout};

    /// How long what a command has left running has to end by itself.
    const GRACE: Duration = Duration::from_millis(500);

    /// What a shell adds to the number of the signal that has ended a command.
    const SIGNALLED: i32 = 128;

    /// The signals that have come and are to be passed on.
    pub struct Signals(mpsc::UnboundedReceiver<Signal>);

    impl Signals {
        pub fn catch() -> io::Result<Self> {
            let numbers = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2].map(|signal| signal as i32);
            let mut caught = SignalsInfo::<WithOrigin>::new(numbers)?;
            let (relay, signals) = mpsc::unbounded_channel();
            thread::Builder::new().name("agentwire-signals".into()).spawn(move || {
                for origin in &mut caught {
                    let signal = Signal::try_from(origin.signal).expect("only known signals are caught");
                    // The terminal has sent Ctrl-C to the command too, and many programs take a second as "abort".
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

    pub async fn run(mut command: Command, Signals(mut signals): Signals) -> io::Result<ExitCode> {
        // At a terminal the command stays in this job, or it could not read the keyboard. Elsewhere it gets a group
        // of its own, through which all that it starts can be reached.
        let has_group = File::open("/dev/tty").is_err();
        if has_group {
            command.process_group(0);
        }
        let mut child = command.spawn()?;
        let pid = Pid::from_raw(child.id().expect("it has not been waited for").cast_signed());
        let status = loop {
            tokio::select! {
                status = child.wait() => break status?,
                Some(signal) = signals.recv() => {
                    let _ = if has_group { killpg(pid, signal) } else { kill(pid, signal) };
                }
            }
        };
        if has_group {
            end_group(pid).await;
        }
        let code = status.code().unwrap_or_else(|| SIGNALLED + status.signal().unwrap_or_default());
        Ok(ExitCode::from(code as u8))
    }

    async fn end_group(group: Pid) {
        let _ = killpg(group, SIGTERM);
        let emptied = async {
            while killpg(group, None).is_ok() {
                sleep(GRACE / 50).await;
            }
        };
        if timeout(GRACE, emptied).await.is_err() {
            let _ = killpg(group, SIGKILL);
        }
    }
}

#[cfg(windows)]
mod windows {
    use std::ffi::OsStr;
    use std::io;
    use std::process::ExitCode;

    use tokio::process::Command;
    use tokio::signal::windows::{CtrlBreak, CtrlC, ctrl_break, ctrl_c};

    /// The console sends these to the command too, so this process need only outlive them.
    pub struct Signals {
        _caught: (CtrlC, CtrlBreak),
    }

    impl Signals {
        pub fn catch() -> io::Result<Self> {
            Ok(Self { _caught: (ctrl_c()?, ctrl_break()?) })
        }
    }

    /// The search finds `npm.cmd` for `npm`, as a shell does.
    pub fn command(program: &OsStr) -> Command {
        Command::new(which::which(program).unwrap_or_else(|_| program.into()))
    }

    pub async fn run(mut command: Command, _signals: Signals) -> io::Result<ExitCode> {
        let code = command.status().await?.code().and_then(|code| u8::try_from(code).ok());
        Ok(code.map_or(ExitCode::FAILURE, ExitCode::from))
    }
}
