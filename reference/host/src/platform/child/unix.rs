use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitCode;
use std::time::Duration;
use std::{io, thread};

use nix::sys::signal::Signal::{self, SIGHUP, SIGINT, SIGKILL, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use nix::sys::signal::{kill, killpg};
use nix::unistd::{Pid, getsid};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithOrigin;
use signal_hook::low_level::siginfo::Cause;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};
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

/// Ends what the command leaves running too. `mark` is a `NAME=value` of its environment that no other command has.
pub async fn run(mut command: Command, Signals(mut signals): Signals, mark: &str) -> io::Result<ExitCode> {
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
    end_leftovers(|signal| if has_group { killpg(pid, signal).is_ok() } else { kill_marked(mark, signal) }).await;
    let code = status.code().unwrap_or_else(|| SIGNALLED + status.signal().unwrap_or_default());
    Ok(ExitCode::from(code as u8))
}

/// `send` gives them a signal, or none, and says whether there are any.
async fn end_leftovers(send: impl Fn(Option<Signal>) -> bool) {
    send(Some(SIGTERM));
    let ended = async {
        while send(None) {
            sleep(GRACE / 50).await;
        }
    };
    if timeout(GRACE, ended).await.is_err() {
        send(Some(SIGKILL));
    }
}

/// In a job that others share, the command's own are known by what they inherit. A daemon has left the session.
fn kill_marked(mark: &str, signal: Option<Signal>) -> bool {
    let Ok(mut system) = System::new() else { return false };
    let environments = ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, environments);
    let marked = system.processes().values().filter(|process| process.environ().iter().any(|entry| entry == mark));
    let pids = marked.map(|process| Pid::from_raw(process.pid().as_u32().cast_signed()));
    pids.filter(|&pid| getsid(Some(pid)) == getsid(None) && kill(pid, signal).is_ok()).count() > 0
}
