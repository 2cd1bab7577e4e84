//! A common interface for hosts that run as a child process and hosts that run inside the test's own process.

use std::path::Path;
use std::time::{Duration, Instant};

use agentwire_spec::control::ReadyLine;
use anyhow::Result;
use futures_util::future::LocalBoxFuture;

/// The host to test.
pub enum Subject {
    /// A host that is already running. The suite does not stop it.
    Running(Box<ReadyLine>),
    /// A host that the suite starts, stops, kills and replaces as needed.
    Launched(Box<dyn Launcher>),
}

impl Subject {
    /// The running host that `ready` describes.
    pub fn running(ready: ReadyLine) -> Self {
        Self::Running(Box::new(ready))
    }

    /// The hosts that `launcher` starts.
    pub fn launched(launcher: impl Launcher + 'static) -> Self {
        Self::Launched(Box::new(launcher))
    }

    pub(super) fn command(&self) -> Option<String> {
        if let Self::Launched(launcher) = self { launcher.command() } else { None }
    }
}

/// Starts hosts. [`Spawn`](super::Spawn) is the launcher for a command.
pub trait Launcher {
    /// Starts a host that keeps its data in `folder`, and waits at most `time_limit` until its ports answer.
    fn launch<'a>(&'a self, folder: &'a Path, time_limit: Duration) -> LocalBoxFuture<'a, Result<Box<dyn Running>>>;

    /// The command line that the launcher runs, if there is one. Reports show it with its secrets masked.
    fn command(&self) -> Option<String> {
        None
    }
}

/// A host that a [`Launcher`] started. Dropping this value kills the host.
pub trait Running {
    /// The host's ready line, which says where it listens and what it offers.
    fn ready(&self) -> &ReadyLine;

    /// Ends the host, and waits until it has exited.
    fn end(&mut self, ending: Ending) -> LocalBoxFuture<'_, Result<()>>;

    /// Information that may explain why the host no longer answers, such as its exit status and last output.
    fn last_words(&mut self) -> Option<String> {
        None
    }

    /// What the host has printed since `moment`, which may explain an internal error.
    fn output_since(&mut self, _moment: Instant) -> Option<String> {
        None
    }
}

/// How a host is ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The host is asked to exit, as with SIGTERM.
    Stop,
    /// The host gets no chance to clean up, as with SIGKILL.
    Kill,
}
