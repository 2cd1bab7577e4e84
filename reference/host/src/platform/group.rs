//! A child process with all that it starts.

use std::io;
use std::ops::{Deref, DerefMut};
use std::time::Duration;

use process_wrap::tokio::{ChildWrapper, CommandWrap, KillOnDrop};
use tokio::process::Command;

/// Dropping it kills them all.
pub struct Group(Box<dyn ChildWrapper>);

impl Group {
    pub fn spawn(command: Command) -> io::Result<Self> {
        let mut command = CommandWrap::from(command);
        command.wrap(KillOnDrop);
        #[cfg(unix)]
        command.wrap(process_wrap::tokio::ProcessGroup::leader());
        // A host that gets SIGKILL drops nothing.
        #[cfg(target_os = "linux")]
        command.wrap(process_wrap::tokio::PropagateThreadDeath::default());
        #[cfg(windows)]
        command.wrap(process_wrap::tokio::JobObject);
        command.spawn().map(Self)
    }

    /// Lets the child end what it has started outside the group, and then kills the rest.
    pub async fn end(mut self, grace: Duration) {
        #[cfg(unix)]
        let _ = self.signal(tokio::signal::unix::SignalKind::terminate().as_raw_value());
        if tokio::time::timeout(grace, self.wait()).await.is_err() {
            let _ = self.start_kill();
            let _ = tokio::time::timeout(grace, self.wait()).await;
        }
    }
}

impl Deref for Group {
    type Target = dyn ChildWrapper;

    fn deref(&self) -> &Self::Target {
        &*self.0
    }
}

impl DerefMut for Group {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut *self.0
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let _ = self.start_kill();
    }
}
