//! The daemon: starts what is due, and stores what has ended.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use agentwire_support::process::stop_requested;
use anyhow::Result;
use jiff::Timestamp;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::run::{Outcome, Run};
use super::store::{Claim, Store};
use super::{run, system, view};
use crate::terminal::warn;
use crate::{WinClaw, http};

/// How often the store and the clock are read, at least. One long timer would not notice that the machine has slept.
const TICK: Duration = Duration::from_millis(200);

/// Runs until the process is told to stop.
pub async fn serve(store: Store, host: WinClaw) -> Result<()> {
    let mut stop = std::pin::pin!(stop_requested()?);
    store.check_whole()?;
    let _only_daemon = store.become_daemon()?;
    let (address, at_once) = (http::without_password(host.base_url()), system::runs_at_once());
    warn(&format!(
        "agent_cron: running the jobs of {} on {address}, up to {at_once} at once",
        store.folder().display()
    ));

    let permits = Arc::new(Semaphore::new(at_once));
    let mut daemon =
        Daemon { store, host, permits, running: JoinSet::new(), cancels: HashMap::new(), ended: Vec::new() };
    let mut last_problem = None;
    loop {
        // A full disk may get free space again. Until then nothing starts, and results wait in memory.
        let step = daemon.step();
        let problem = step.as_ref().err().map(|error| format!("agent_cron: {error:#}; trying again"));
        problem.iter().filter(|_| problem != last_problem).for_each(|problem| warn(problem));
        last_problem = problem;
        tokio::select! {
            _ = &mut stop => return daemon.stop().await,
            Some(claim) = daemon.running.join_next() => daemon.ended.push(claim?),
            () = sleep(step.unwrap_or(TICK)) => {}
        }
    }
}

struct Daemon {
    store: Store,
    host: WinClaw,
    /// Limits the runs at once. A run waits for a permit before it sends its task.
    permits: Arc<Semaphore>,
    running: JoinSet<Claim>,
    /// What stops each run, by the id of its job.
    cancels: HashMap<i64, CancellationToken>,
    /// Runs whose result is not yet stored.
    ended: Vec<Claim>,
}

impl Daemon {
    /// Stores results and starts due jobs. Returns how long to sleep.
    fn step(&mut self) -> Result<Duration> {
        while let Some(claim) = self.running.try_join_next() {
            self.ended.push(claim?);
        }
        self.store_results()?;
        if !self.cancels.is_empty() {
            let jobs = self.store.job_ids()?;
            self.cancels.iter().filter(|(job_id, _)| !jobs.contains(job_id)).for_each(|(_, cancel)| cancel.cancel());
        }
        let now = Timestamp::now();
        match self.store.next_run()? {
            Some(due) if due <= now => {
                self.store.claim_due(now)?.into_iter().for_each(|claim| self.start(claim));
                Ok(Duration::ZERO)
            }
            Some(due) => Ok(now.duration_until(due).unsigned_abs().min(TICK)),
            None => Ok(TICK),
        }
    }

    fn start(&mut self, mut claim: Claim) {
        let (host, permits) = (self.host.clone(), self.permits.clone());
        let cancel = CancellationToken::new();
        self.cancels.insert(claim.job.id, cancel.clone());
        self.running.spawn(async move {
            tokio::select! {
                biased;
                () = cancel.cancelled() => {
                    let cause = "not sent: agent_cron was stopped, or the job removed, while it waited for other runs";
                    claim.run = Run::unsent(claim.run.time, Outcome::Interrupted, cause);
                }
                _permit = permits.acquire() => {
                    run::perform(&host, &claim.job.definition, &mut claim.run, cancel.cancelled()).await;
                }
            }
            claim
        });
    }

    fn store_results(&mut self) -> Result<()> {
        if !self.ended.is_empty() {
            self.store.finish(&mut self.ended)?;
        }
        for claim in self.ended.drain(..) {
            self.cancels.remove(&claim.job.id);
            warn(&view::summary(&claim.job, &claim.run));
        }
        Ok(())
    }

    async fn stop(mut self) -> Result<()> {
        self.cancels.values().for_each(CancellationToken::cancel);
        while let Some(claim) = self.running.join_next().await {
            self.ended.push(claim?);
        }
        self.store_results()
    }
}
