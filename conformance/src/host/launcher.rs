//! One interface for a host that is a child process and one that lives in the test's own.

use std::path::Path;
use std::time::{Duration, Instant};

use agentwire_spec::control::ReadyLine;
use anyhow::Result;
use futures_util::future::LocalBoxFuture;

/// The host to test.
pub enum Subject {
    /// One that is running already, and stays so.
    Running(Box<ReadyLine>),
    /// One that the suite starts, stops, kills and throws away as it needs.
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
    /// Starts a host that keeps its data in `folder`, and waits at most `patience` until its ports answer.
    fn launch<'a>(&'a self, folder: &'a Path, patience: Duration) -> LocalBoxFuture<'a, Result<Box<dyn Running>>>;

    /// The command line that it runs, if it runs one. Reports show it, with its secrets masked.
    fn command(&self) -> Option<String> {
        None
    }
}

/// A host that a [`Launcher`] started. Dropping it kills it.
pub trait Running {
    /// Where it listens, and what it offers.
    fn ready(&self) -> &ReadyLine;

    /// Ends it, and waits until it is gone.
    fn end(&mut self, ending: Ending) -> LocalBoxFuture<'_, Result<()>>;

    /// What may explain why it no longer answers.
    fn last_words(&mut self) -> Option<String> {
        None
    }

    /// What it has printed since `moment`, which may explain an error of its own.
    fn output_since(&mut self, _moment: Instant) -> Option<String> {
        None
    }
}

/// How a host is ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// It is asked to exit, as by SIGTERM.
    Stop,
    /// It gets no chance to tidy up, as with SIGKILL.
    Kill,
}
