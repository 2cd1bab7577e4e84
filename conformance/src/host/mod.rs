//! The host under test: where it listens now and, if the suite launched it, its life cycle.

mod endpoints;
mod launcher;
mod output;
mod ready;
mod spawn;

use std::cell::{Cell, Ref, RefCell};
use std::time::Duration;

use agentwire_spec::control::ReadyLine;
use anyhow::{Context, Result, anyhow};
pub use endpoints::{Endpoints, resolve};
pub use launcher::{Ending, Launcher, Running, Subject};
pub use spawn::Spawn;
use tempfile::TempDir;
use tokio::time::{Instant, timeout};

use crate::wire::Secrets;

/// A timeout is divided by this number if the host has already missed it once.
pub const REPEAT_DIVISOR: u32 = 10;
/// The minimum time that a host gets for its first start, even if the timeout for replies is shorter.
const FIRST_START: Duration = Duration::from_secs(30);

pub struct Host {
    subject: Subject,
    time_limit: Duration,
    /// How long the first start took.
    start_time: Cell<Option<Duration>>,
    /// Whether a start or a stop has timed out. If so, later ones get less time.
    is_slow_to_start: Cell<bool>,
    is_slow_to_stop: Cell<bool>,
    pub secrets: Secrets,
    endpoints: RefCell<Endpoints>,
    // Declared before `folder`, so that the host is killed before its folder is removed.
    running: RefCell<Option<Box<dyn Running>>>,
    folder: RefCell<Option<TempDir>>,
}

impl Host {
    /// Locates the host, and launches it first if necessary.
    pub async fn open(subject: Subject, time_limit: Duration) -> Result<Self> {
        let host = Self {
            secrets: subject.command().as_deref().map(Secrets::of_command).unwrap_or_default(),
            subject,
            time_limit,
            start_time: Cell::default(),
            is_slow_to_start: Cell::default(),
            is_slow_to_stop: Cell::default(),
            endpoints: RefCell::default(),
            running: RefCell::default(),
            folder: RefCell::default(),
        };
        match &host.subject {
            Subject::Running(ready) => host.locate(ready).await?,
            Subject::Launched(_) => {
                host.renew().await.map_err(|error| anyhow!(host.secrets.mask(&format!("{error:#}"))))?;
            }
        }
        Ok(host)
    }

    pub fn endpoints(&self) -> Ref<'_, Endpoints> {
        self.endpoints.borrow()
    }

    /// Whether the suite starts the host, and so may stop it.
    pub fn is_launched(&self) -> bool {
        matches!(self.subject, Subject::Launched(_))
    }

    /// Whether the host should be running: the suite has not ended it, or has started it again.
    pub fn is_started(&self) -> bool {
        !self.is_launched() || self.running.borrow().is_some()
    }

    /// The host's name in a report: its command, or where it listens.
    pub fn name(&self) -> String {
        let ReadyLine { automation_dir, winclaw_url, .. } = &self.endpoints().ready;
        let places = automation_dir.iter().map(|folder| folder.display().to_string()).chain(winclaw_url.clone());
        self.secrets.mask(&self.subject.command().unwrap_or_else(|| places.collect::<Vec<_>>().join(" and ")))
    }

    /// Whether the host's control API offers the action with this name.
    pub fn offers(&self, action: &str) -> bool {
        self.endpoints().ready.control.iter().flat_map(|control| &control.actions).any(|name| name == action)
    }

    /// Replaces the host by one on a new data folder. Only one runs at a time, since a host may have a fixed port.
    pub async fn renew(&self) -> Result<()> {
        self.end(Ending::Kill).await;
        let folder = tempfile::Builder::new().prefix("agentwire-").tempdir().context("cannot make a data folder")?;
        self.folder.replace(Some(folder));
        self.start().await
    }

    /// Starts the host on its existing data folder.
    pub async fn start(&self) -> Result<()> {
        let (Subject::Launched(launcher), Some(folder)) =
            (&self.subject, self.folder.borrow().as_ref().map(|folder| folder.path().to_owned()))
        else {
            return Err(anyhow!("the suite did not launch this host"));
        };
        let allowed = match self.start_time.get() {
            None => FIRST_START.max(self.time_limit),
            Some(usual) if self.is_slow_to_start.get() => 3 * usual + self.time_limit / REPEAT_DIVISOR,
            Some(usual) => 3 * usual + 2 * self.time_limit,
        };
        let began = Instant::now();
        let launched = launcher.launch(&folder, allowed).await;
        self.start_time.set(self.start_time.get().or(Some(began.elapsed())));
        self.is_slow_to_start.set(self.is_slow_to_start.get() || began.elapsed() >= allowed);
        let running = launched.inspect_err(|error| self.secrets.add_from(&format!("{error:#}")))?;
        let ready = running.ready().clone();
        self.running.replace(Some(running));
        let Err(error) = self.locate(&ready).await else { return Ok(()) };
        let last_words = self.last_words();
        self.running.take();
        Err(last_words.into_iter().fold(error, |error, words| anyhow!("{error:#}\n{words}")))
    }

    /// Ends the host, and kills it if it does not stop in time. Returns whether it ended in the requested way.
    pub async fn end(&self, ending: Ending) -> bool {
        let Some(mut running) = self.running.take() else { return true };
        let is_known_to_hang = ending == Ending::Stop && self.is_slow_to_stop.get();
        let as_asked = !is_known_to_hang && matches!(timeout(self.time_limit, running.end(ending)).await, Ok(Ok(())));
        if !as_asked {
            self.is_slow_to_stop.set(true);
            let _ = timeout(self.time_limit, running.end(Ending::Kill)).await;
        }
        as_asked
    }

    /// Reads OpenBot's files again, as a script does each time it runs.
    pub async fn relocate(&self) -> Result<()> {
        let ready = self.endpoints().ready.clone();
        self.locate(&ready).await
    }

    async fn locate(&self, ready: &ReadyLine) -> Result<()> {
        let endpoints = Endpoints::locate(ready).await?;
        endpoints.tokens().for_each(|token| self.secrets.add(token));
        self.endpoints.replace(endpoints);
        Ok(())
    }

    /// How a launched host ended, and the tail of its standard error.
    pub fn last_words(&self) -> Option<String> {
        self.running.borrow_mut().as_mut()?.last_words().map(|words| self.without_secrets(&words))
    }

    /// What a launched host has printed since `moment`.
    pub fn output_since(&self, moment: std::time::Instant) -> Option<String> {
        self.running.borrow_mut().as_mut()?.output_since(moment).map(|output| self.without_secrets(&output))
    }

    fn without_secrets(&self, output: &str) -> String {
        self.secrets.add_from(output);
        self.secrets.mask(output)
    }
}
