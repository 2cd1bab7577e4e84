//! What a run is allowed to do, and how thoroughly it tests.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use agentwire_spec::control::Target;

use super::Replay;

/// The options of a run. The default allows only requests that change nothing, even on a host that does not enforce the
/// rule under test.
#[derive(Clone, Debug)]
pub struct Options {
    /// The OpenBot agents, by id or name, that may be given a few harmless turns.
    pub agents: Vec<String>,
    /// Whether a few harmless WinClaw tasks may be run.
    pub tasks: bool,
    /// Whether the host is fresh and will be thrown away. A launched host always is.
    pub disposable: bool,
    /// Whether the host plays `#script` lines.
    pub scripted: bool,
    /// Facts that the APIs do not reveal. This replaces the ready line's `target`.
    pub target: Option<Target>,
    /// The requirements to check, each as an id, a part of one, or a pattern with `*`. An empty list means all.
    pub only: Vec<String>,
    /// Whether a missed `should` is a failure.
    pub strict: bool,
    /// How long a reply or a scripted turn may take.
    pub timeout: Duration,
    /// How long a scripted task stays silent, to verify that its stream stays open for that long.
    pub silence: Duration,
    /// The seed of the generated cases.
    pub seed: u64,
    /// Scales the number of cases of each property.
    pub cases: NonZeroUsize,
    /// The folder in which to save the steps of a generated failure.
    pub failures: Option<PathBuf>,
    /// Saved steps to replay instead of running the checks.
    pub replay: Option<Replay>,
    /// Whether to draw a progress bar, if standard error is a terminal.
    pub progress: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            agents: Vec::new(),
            tasks: false,
            disposable: false,
            scripted: false,
            target: None,
            only: Vec::new(),
            strict: false,
            timeout: Duration::from_secs(10),
            silence: Duration::from_millis(300),
            seed: 0,
            cases: NonZeroUsize::new(24).expect("not zero"),
            failures: None,
            replay: None,
            progress: false,
        }
    }
}
