//! Runs each started turn on its engine, and reports the result to the rules.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};
use std::convert::Infallible;
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::{Context, Engine, Engines, Halt};
use crate::core::{Core, Jobs, StartedTurn};
use crate::rules::Ending;
use crate::store::Thread;

/// How long an engine has to clean up after its turn is stopped.
pub const GRACE: Duration = Duration::from_secs(3);

/// How often a running turn's text is saved. If the host is killed, only the text since the last save is lost.
const DRAFT_INTERVAL: Duration = Duration::from_millis(200);

const RETRY: Duration = Duration::from_millis(500);

/// Runs turns until `stopping` fires and the last turn has ended. Dropping the future drops all turns.
pub async fn run(core: Arc<Core>, engines: Engines, mut jobs: Jobs, stopping: CancellationToken) {
    let mut turns = JoinSet::new();
    // The rules start a thread's next turn as soon as the previous one is stopped. The new turn waits here until the
    // engine has finished with the previous one.
    let mut busy = HashMap::<Thread, VecDeque<StartedTurn>>::new();
    loop {
        let next = tokio::select! {
            Some(job) = jobs.recv() => match busy.entry(job.0.thread.clone()) {
                Entry::Occupied(mut waiting) => {
                    waiting.get_mut().push_back(job);
                    None
                }
                Entry::Vacant(idle) => {
                    idle.insert(VecDeque::new());
                    Some(job)
                }
            },
            Some(Ok(thread)) = turns.join_next() => {
                let next = busy.get_mut(&thread).and_then(VecDeque::pop_front);
                if next.is_none() {
                    busy.remove(&thread);
                }
                next
            }
            () = stopping.cancelled() => break,
        };
        if let Some((job, feed)) = next {
            let (engine, context) = (engines.of(&job), Context { core: Arc::clone(&core), job, feed });
            turns.spawn(run_to_end(engine, context, stopping.clone()));
        }
    }
    while turns.join_next().await.is_some() {}
    engines.shut_down().await;
}

async fn run_to_end(engine: Arc<dyn Engine>, context: Context, stopping: CancellationToken) -> Thread {
    let ending = match perform(&*engine, &context, &stopping).await {
        Ok(()) => Ending::Completed,
        Err(Halt::Failed(reason)) if reason.trim().is_empty() => Ending::Failed("The turn failed.".into()),
        Err(Halt::Failed(reason)) => Ending::Failed(reason),
        Err(Halt::Held { resets_in, reason }) => Ending::Held { resets_in, reason },
        Err(Halt::Cancelled) => Ending::Stopped,
    };
    // Retry until the ending is stored: no client will retry this, and the thread cannot start another turn before
    // then. If the host stops first, the next start recovers the turn.
    while !stopping.is_cancelled() {
        let (job, ending) = (Arc::clone(&context.job), ending.clone());
        if context.core.write(move |rules| rules.end_turn(&job, &ending)).await.is_ok() {
            break;
        }
        stopping.run_until_cancelled(sleep(RETRY)).await;
    }
    context.job.thread.clone()
}

async fn perform(engine: &dyn Engine, context: &Context, stopping: &CancellationToken) -> Result<(), Halt> {
    let stopped = &context.feed.stopped;
    if stopped.is_cancelled() {
        return Err(Halt::Cancelled);
    }
    let mut turn = pin!(AssertUnwindSafe(async { engine.perform(&context.job.turn, context).await }).catch_unwind());
    tokio::select! {
        biased;
        _ = stopping.run_until_cancelled(stopped.cancelled()) => {
            stopped.cancel();
            let _ = timeout(GRACE, turn).await;
            Err(Halt::Cancelled)
        }
        result = &mut turn => result.unwrap_or_else(|_| Err(Halt::Failed("The engine crashed.".into()))),
        never = record_progress(context) => match never {},
    }
}

/// Saves the turn's status and text while it runs. This starts only when the engine first waits, so a turn that ends
/// immediately needs one commit instead of two.
async fn record_progress(context: &Context) -> Infallible {
    // Skip this for tasks. Clients cannot see a task's status, and rewriting its row may cost megabytes.
    if context.job.thread.agent().is_some() {
        let job = Arc::clone(&context.job);
        context.core.tell(move |rules| rules.mark_running(&job));
    }
    let mut saved = 0;
    loop {
        sleep(DRAFT_INTERVAL).await;
        let (job, new_text) = (Arc::clone(&context.job), context.feed.said_since(saved));
        let length = new_text.len();
        if length > 0 && context.core.write(move |rules| rules.extend_draft(&job, &new_text)).await.is_ok() {
            saved += length;
        }
    }
}
