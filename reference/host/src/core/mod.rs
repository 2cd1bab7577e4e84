//! Runs the rules, and gives access to the state that they have committed.

mod feed;
mod live;
mod operator;
mod reader;
mod writer;

use std::path::Path;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, RwLock, mpsc};
use std::thread::{self, JoinHandle};

use agentwire_spec::Refusal;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::sync::oneshot;

pub use self::feed::{Batch, Feed};
pub use self::live::{LiveTurns, StartedTurn};
use self::operator::Operator;
use self::reader::Reader;
use self::writer::{AfterCommit, Call, Command, Writer};
use crate::error::StartError;
use crate::error::unavailable;
use crate::rules::{self, Rules, State};
use crate::store::Store;
use crate::world::World;

pub struct Core {
    pub world: World,
    pub live: LiveTurns,
    pub operator: Operator,
    /// `None` tells the writer to end.
    commands: mpsc::Sender<Option<Box<dyn Command>>>,
    committed: RwLock<Arc<State>>,
    /// Incremented before and after each transaction, so the value is even while the store is not changing.
    epoch: AtomicU64,
    database: Box<Path>,
    /// `None` once the host has ended.
    reader: Mutex<Option<Reader>>,
}

/// Dropping this stops the writer after its current transaction, and closes the database.
pub struct Running {
    core: Arc<Core>,
    writer: Option<JoinHandle<()>>,
}

/// The turns that the rules start, in order.
pub type Jobs = UnboundedReceiver<StartedTurn>;

impl Core {
    /// Opens the database and resumes the unfinished work in it. This function blocks.
    pub fn start(world: World, path: &Path) -> Result<(Arc<Self>, Jobs, Running), StartError> {
        let unusable = |cause: String| StartError::Database { path: path.into(), cause };
        let store = Store::open(path).map_err(|error| unusable(error.to_string()))?;
        let reader = Store::open_reader(path).map_err(|error| unusable(error.to_string()))?;
        let (commands, inbox) = mpsc::channel();
        let (started, jobs) = unbounded_channel();
        let core = Arc::new(Self {
            committed: RwLock::new(Arc::new(State::new(&world))),
            world,
            live: LiveTurns::default(),
            operator: Operator::default(),
            commands,
            epoch: AtomicU64::new(0),
            database: path.into(),
            reader: Mutex::new(Some(Reader::new(reader))),
        });
        let writer = Writer { core: Arc::clone(&core), store, started };
        let recovered = writer.commit(|rules| rules.recover()).and_then(|()| Ok(writer.store.allow_checkpoint()?));
        recovered.map_err(|error| match error {
            rules::Error::Refused(refusal) => {
                StartError::RealFolder { path: path.with_file_name(""), cause: refusal.message }
            }
            rules::Error::Storage(error) => unusable(error.to_string()),
        })?;
        let thread = thread::Builder::new().name("agentwire-writer".into()).spawn(move || writer.run(&inbox));
        let running = Running { core: Arc::clone(&core), writer: Some(thread.map_err(StartError::Thread)?) };
        Ok((core, jobs, running))
    }

    /// Applies a rule, and resolves once its transaction is on disk. The rule is applied even if the future is dropped.
    pub fn write<T, F>(&self, rule: F) -> impl Future<Output = Result<T, Refusal>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&mut Rules<'_>) -> rules::Result<T> + Send + 'static,
    {
        self.submit(rule, |_| Ok(()))
    }

    /// Applies a rule that deletes data, and resolves once that data is erased from the database files.
    pub async fn erase(
        &self,
        rule: impl FnOnce(&mut Rules<'_>) -> rules::Result + Send + 'static,
    ) -> Result<(), Refusal> {
        self.submit(rule, Store::compact).await
    }

    fn submit<T, F>(&self, rule: F, after_commit: AfterCommit) -> impl Future<Output = Result<T, Refusal>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&mut Rules<'_>) -> rules::Result<T> + Send + 'static,
    {
        let (reply, result) = oneshot::channel();
        let _ = self.commands.send(Some(Box::new(Call::new(rule, after_commit, reply))));
        async { result.await.unwrap_or_else(|_| Err(stopped())) }
    }

    /// Applies a rule without waiting for the result.
    pub fn tell(&self, rule: impl FnOnce(&mut Rules<'_>) -> rules::Result + Send + 'static) {
        drop(self.write(rule));
    }

    pub fn state(&self) -> Arc<State> {
        Arc::clone(&self.committed.read().expect("nothing panics under this lock"))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.halt();
    }
}

impl Running {
    pub fn halt(&mut self) {
        // Close the reader first. The last connection to close checkpoints the write-ahead log, but only if it can
        // write.
        self.core.close_reader();
        let _ = self.core.commands.send(None);
        let _ = self.writer.take().map(JoinHandle::join);
    }
}

fn stopped() -> Refusal {
    unavailable("The host has stopped.")
}
