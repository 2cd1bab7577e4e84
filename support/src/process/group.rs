//! A child process with all that it starts.

use std::io;
use std::ops::{Deref, DerefMut};
use std::time::Duration;

use process_wrap::tokio::{ChildWrapper, CommandWrap, KillOnDrop};
use tokio::process::Command;

use super::Watchdog;

const GRACE: Duration = Duration::from_millis(500);

/// A child process with all that it starts. They are killed when this is dropped, or when this process dies.
pub struct Group {
    leader: Box<dyn ChildWrapper>,
    watchdog: Option<Watchdog>,
}

impl Group {
    /// Starts `command` as the leader of a new group.
    pub fn spawn(command: impl Into<Command>) -> io::Result<Self> {
        let mut command = command.into();
        let mut watchdog = Watchdog::start(&mut command, None)?;
        let mut command = CommandWrap::from(command);
        command.wrap(KillOnDrop);
        #[cfg(unix)]
        command.wrap(process_wrap::tokio::ProcessGroup::leader());
        #[cfg(windows)]
        command.wrap(process_wrap::tokio::JobObject);
        let leader = command.spawn()?;
        watchdog.started(leader.id(), true);
        Ok(Self { leader, watchdog: Some(watchdog) })
    }

    /// Asks the group to exit. Windows has no such request.
    pub fn terminate(&mut self) -> io::Result<()> {
        #[cfg(unix)]
        return self.leader.signal(tokio::signal::unix::SignalKind::terminate().as_raw_value());
        #[cfg(not(unix))]
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Kills whatever is left, without waiting.
    pub fn kill(&mut self) {
        let _ = self.leader.start_kill();
        self.watchdog = None;
    }

    /// Ends all its processes, after a short time in which they may clean up.
    pub async fn end(mut self) {
        // Most often that is all of them, and the watchdog then has to search only once.
        if self.terminate().is_ok() {
            let _ = tokio::time::timeout(GRACE, self.leader.wait()).await;
        }
        if let Some(watchdog) = self.watchdog.take() {
            watchdog.end().await;
        }
    }
}

impl Deref for Group {
    type Target = dyn ChildWrapper;

    fn deref(&self) -> &Self::Target {
        &*self.leader
    }
}

impl DerefMut for Group {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut *self.leader
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
    }
}
