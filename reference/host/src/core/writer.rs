//! The only thread that writes to the store. It applies all waiting commands, commits once, and only then replies.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, SystemTime};

use agentwire_spec::Refusal;
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::oneshot;

use super::Core;
use super::live::StartedTurn;
use crate::error::unavailable;
use crate::rules::{self, Rules};
use crate::store::{Store, Time};

const LARGEST_BATCH: usize = 1024;

/// How long to wait before retrying scheduled work after a failed commit.
const RETRY: Duration = Duration::from_secs(1);

/// The longest sleep while work is scheduled. There is a limit because timers pause while the machine is suspended.
const LONGEST_SLEEP: Duration = Duration::from_secs(30);

pub trait Command: Send {
    fn apply(&mut self, rules: &mut Rules<'_>) -> rusqlite::Result<()>;
    fn reply(self: Box<Self>, store: &Store, failure: Option<&Refusal>);
}

/// Work on the file that cannot be done inside a transaction.
pub type AfterCommit = fn(&Store) -> rusqlite::Result<()>;

pub struct Call<F, T> {
    rule: Option<F>,
    after_commit: AfterCommit,
    result: Option<Result<T, Refusal>>,
    reply: oneshot::Sender<Result<T, Refusal>>,
}

impl<F, T> Call<F, T> {
    pub fn new(rule: F, after_commit: AfterCommit, reply: oneshot::Sender<Result<T, Refusal>>) -> Self {
        Self { rule: Some(rule), after_commit, result: None, reply }
    }
}

impl<F: FnOnce(&mut Rules<'_>) -> rules::Result<T> + Send, T: Send> Command for Call<F, T> {
    fn apply(&mut self, rules: &mut Rules<'_>) -> rusqlite::Result<()> {
        let rule = self.rule.take().expect("a command is applied once");
        self.result = Some(rules::separate(rule(rules))?);
        Ok(())
    }

    fn reply(self: Box<Self>, store: &Store, failure: Option<&Refusal>) {
        let unfinished =
            |error| unavailable(format!("The host did that, but could not clean up its file: {error}. Try again."));
        if let Some(result) = failure.cloned().map(Err).or(self.result) {
            let _ = self
                .reply
                .send(result.and_then(|value| (self.after_commit)(store).map(|()| value).map_err(unfinished)));
        }
    }
}

pub struct Writer {
    pub core: Arc<Core>,
    pub store: Store,
    pub started: UnboundedSender<StartedTurn>,
}

impl Writer {
    pub fn run(self, inbox: &Receiver<Option<Box<dyn Command>>>) {
        let mut shortest_sleep = Duration::ZERO;
        loop {
            let due = self.core.state().next_due(wall_time());
            let first =
                match inbox.recv_timeout(due.map_or(Duration::MAX, |due| due.clamp(shortest_sleep, LONGEST_SLEEP))) {
                    Ok(command) => Some(command),
                    Err(RecvTimeoutError::Timeout) => None,
                    Err(RecvTimeoutError::Disconnected) => return,
                };
            let waiting = first.into_iter().chain(inbox.try_iter()).take(LARGEST_BATCH);
            let Some(mut batch) = waiting.collect::<Option<Vec<_>>>() else { return };
            let outcome = self.commit(|rules| batch.iter_mut().try_for_each(|command| command.apply(rules)));
            let failure = outcome.err().map(|error| {
                tracing::error!("cannot write to the database: {error}");
                unavailable(format!("The host could not store the request: {error}."))
            });
            shortest_sleep = if failure.is_some() { RETRY } else { Duration::ZERO };
            batch.into_iter().for_each(|command| command.reply(&self.store, failure.as_ref()));
        }
    }

    pub fn commit<E: From<rusqlite::Error>>(
        &self,
        work: impl FnOnce(&mut Rules<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let (core, live) = (&self.core, self.core.live.begin_transaction());
        core.epoch.fetch_add(1, SeqCst);
        let outcome = Rules::transact(&core.world, &self.store, &live, &core.state(), wall_time(), work);
        core.epoch.fetch_add(1, SeqCst);
        let (state, effects) = outcome?;
        *core.committed.write().expect("nothing panics under this lock") = Arc::new(state);
        for job in live.apply(effects) {
            // The receiver is gone if the host is stopping.
            let _ = self.started.send(job);
        }
        Ok(())
    }
}

fn wall_time() -> Time {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as Time
}
