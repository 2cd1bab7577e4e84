//! Child processes that do not outlive the suite. All that differs between platforms about them is here.

use std::io;
use std::process::{Command, ExitStatus};

use process_wrap::tokio::{ChildWrapper, CommandWrap, KillOnDrop};
use tokio::process::{Child, ChildStderr, ChildStdout};

/// A child and all that it starts. Dropping it kills them.
pub struct Group {
    leader: Box<dyn ChildWrapper>,
    _watchdog: Option<Child>,
}

impl Group {
    pub fn spawn(command: Command) -> io::Result<Self> {
        let mut command = CommandWrap::from(tokio::process::Command::from(command));
        command.wrap(KillOnDrop);
        #[cfg(unix)]
        command.wrap(process_wrap::tokio::ProcessGroup::leader());
        #[cfg(windows)]
        command.wrap(process_wrap::tokio::JobObject);
        let leader = command.spawn()?;
        Ok(Self { _watchdog: leader.id().and_then(watchdog), leader })
    }

    pub fn stdout(&mut self) -> &mut Option<ChildStdout> {
        self.leader.stdout()
    }

    pub fn stderr(&mut self) -> &mut Option<ChildStderr> {
        self.leader.stderr()
    }

    /// Asks the group to exit. Windows has no such request.
    pub fn terminate(&mut self) -> io::Result<()> {
        #[cfg(unix)]
        return self.leader.signal(tokio::signal::unix::SignalKind::terminate().as_raw_value());
        #[cfg(not(unix))]
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Kills whatever is left of the group.
    pub fn kill(&mut self) {
        let _ = self.leader.start_kill();
    }

    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.leader.wait().await
    }

    /// How the child ended, if it has.
    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.leader.try_wait().ok()?
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Kills `group` in the one case in which nothing is dropped: the suite itself gets SIGKILL. It waits on a pipe that
/// only the suite holds open, in a group of its own so that no signal to either of the others reaches it.
#[cfg(unix)]
fn watchdog(group: u32) -> Option<Child> {
    use std::process::Stdio;
    let mut shell = tokio::process::Command::new("/bin/sh");
    shell.arg("-c").arg(format!("read _; kill -9 -{group}")).process_group(0).kill_on_drop(true);
    shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()
}

/// Windows itself ends a job when its owner is gone.
#[cfg(not(unix))]
fn watchdog(_: u32) -> Option<Child> {
    None
}

/// Waits until the suite is told to stop, and gives the exit code that a shell expects of it then.
pub async fn interruption() -> io::Result<u8> {
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind, signal};
        let kinds = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup(), SignalKind::quit()];
        let mut signals = kinds.into_iter().map(signal).collect::<io::Result<Vec<_>>>()?;
        let (_, which, _) =
            futures_util::future::select_all(signals.iter_mut().map(|signal| Box::pin(signal.recv()))).await;
        Ok(128 + kinds[which].as_raw_value() as u8)
    }
    #[cfg(not(unix))]
    tokio::signal::ctrl_c().await.map(|()| 130)
}
