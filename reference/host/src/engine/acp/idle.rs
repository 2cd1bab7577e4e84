//! A pool of idle agent processes, each waiting for the next turn of its thread. The pool has a size limit and a
//! timeout.

use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::sleep;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::agent::Agent;
use super::session::Session;
use crate::core::Core;
use crate::engine::{Context, Origin, Turn};

/// The maximum number of idle processes, and their idle timeout.
const LIMITS: (usize, Duration) = (8, Duration::from_mins(10));

/// Higher limits for an agent that cannot load a session, because its conversation is lost when its process ends.
const LIMITS_WITHOUT_LOAD: (usize, Duration) = (32, Duration::from_hours(24));

/// Ordered by idle time, longest first. A running turn owns its process, so dropping the turn ends the process.
#[derive(Default)]
pub struct IdleAgents(Mutex<Vec<Idle>>);

struct Idle {
    thread: String,
    /// Whether the agent has an open wait. If so, it is running a background job, which would end with the process.
    has_job: bool,
    process: (Agent, Session),
    _timer: DropGuard,
}

impl IdleAgents {
    fn list(&self) -> MutexGuard<'_, Vec<Idle>> {
        self.0.lock().expect("nothing panics under this lock")
    }

    pub fn take(&self, thread: &str) -> Option<(Agent, Session)> {
        let (mut agent, session) = self.list().extract_if(.., |idle| idle.thread == thread).next()?.process;
        agent.is_ready().then_some((agent, session))
    }

    /// Adds a process to the pool. If the pool is full, evicts the one that has been idle longest and has no job.
    pub async fn keep(
        self: &Arc<Self>,
        process: (Agent, Session),
        turn: &Turn,
        context: &Context,
        timeout: Option<Duration>,
    ) {
        let (max_idle, span) = if process.1.load_method().is_some() { LIMITS } else { LIMITS_WITHOUT_LOAD };
        let owner = Owner { core: Arc::clone(&context.core), thread: turn.thread.clone(), origin: turn.origin.clone() };
        let (has_job, taken) = (owner.has_open_wait().await, CancellationToken::new());
        tokio::spawn(expire(Arc::downgrade(self), owner, timeout.unwrap_or(span), taken.clone()));
        let evicted = {
            let mut list = self.list();
            list.push(Idle { thread: turn.thread.clone(), has_job, process, _timer: taken.drop_guard() });
            let evicted = list.iter().enumerate().rev().filter(|(_, idle)| !idle.has_job).nth(max_idle);
            evicted.map(|(index, _)| index).map(|index| list.remove(index))
        };
        if let Some(Idle { process: (agent, _), .. }) = evicted {
            // End the process in the background, so that this turn does not wait for it.
            tokio::spawn(agent.end());
        }
    }

    pub async fn end_all(&self) {
        let ending = join_all(self.list().drain(..).map(|idle| idle.process.0.end()));
        ending.await;
    }
}

struct Owner {
    core: Arc<Core>,
    thread: String,
    origin: Origin,
}

impl Owner {
    async fn has_open_wait(&self) -> bool {
        let Origin::Agent { id, .. } = self.origin.clone() else { return false };
        self.core.read(move |store| store.waits(&id)).await.is_ok_and(|waits| !waits.is_empty())
    }
}

/// Ends an idle process after `span`, unless `taken` is cancelled first. An open wait extends the timeout.
async fn expire(idle: Weak<IdleAgents>, owner: Owner, span: Duration, taken: CancellationToken) {
    let due = async {
        sleep(span).await;
        while owner.has_open_wait().await {
            sleep(span.max(Duration::from_secs(1))).await;
        }
    };
    taken.run_until_cancelled(due).await;
    if !taken.is_cancelled()
        && let Some((agent, _)) = idle.upgrade().and_then(|idle| idle.take(&owner.thread))
    {
        agent.end().await;
    }
}
