//! How a check waits: always for a condition, never for a fixed time.

use std::pin::pin;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::Cx;
use super::check::{Checked, Kind, Stop};
use super::run::GIVEN_UP;
use super::time_budget::{Limit, Wait};

/// A short retry lasts for the timeout divided by this number.
const SHORT_RETRY_DIVISOR: u32 = 20;
const LAST_ROUNDS: usize = 10;
const SHORTEST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

impl Cx {
    /// Waits for `work` for at most this many timeouts. `expected` describes the result, for the finding.
    pub async fn within<T>(&self, timeouts: u32, expected: &str, work: impl Future<Output = T>) -> Checked<T> {
        let wait = self.run.time_budget.wait(self.requirement, timeouts);
        let mut work = pin!(work);
        if let Ok(done) = timeout_at(wait.began + wait.span, &mut work).await {
            return Ok(done);
        }
        // If the suite itself was delayed, the runtime needs a few rounds to read what has already arrived.
        for _ in 0..LAST_ROUNDS {
            if let Ok(done) = timeout(Duration::from_millis(1), &mut work).await {
                return Ok(done);
            }
        }
        Err(self.timed_out(wait, expected))
    }

    /// Polls until `look` sees what is `expected`, for at most the time of a turn.
    pub async fn until<T>(&self, expected: &str, mut look: impl AsyncFnMut() -> Checked<Option<T>>) -> Checked<T> {
        let wait = self.run.time_budget.wait(self.requirement, self.run.turn_timeouts());
        loop {
            // Only a poll that began after the deadline can time out, so a delay in the suite is not blamed on the
            // host.
            let is_last = wait.began.elapsed() >= wait.span;
            if let Some(seen) = look().await? {
                return Ok(seen);
            }
            if is_last {
                return Err(self.timed_out(wait, expected));
            }
            // A fast host finishes in less than the shortest sleep of a timer, so the first polls do not sleep.
            if wait.began.elapsed() > SHORTEST_PAUSE {
                sleep(LONGEST_PAUSE.min(wait.began.elapsed() / 2)).await;
            }
        }
    }

    /// Retries briefly while the outcome `is_early`, for example when a host is still finishing its last turn.
    pub async fn when_ready<T>(
        &self,
        mut work: impl AsyncFnMut() -> Checked<T>,
        is_early: impl Fn(&T) -> bool,
    ) -> Checked<T> {
        let end = Instant::now() + self.run.options.timeout / SHORT_RETRY_DIVISOR;
        loop {
            let is_last = Instant::now() >= end;
            match work().await? {
                outcome if is_last || !is_early(&outcome) => return Ok(outcome),
                _ => sleep(LONGEST_PAUSE / 10).await,
            }
        }
    }

    fn timed_out(&self, wait: Wait, expected: &str) -> Stop {
        self.attempt.waiting_since.set(Some(wait.began));
        let kind = match wait.limit {
            Limit::Timeout => Kind::TimedOut,
            Limit::Again => Kind::TimedOutAgain,
            Limit::Run => {
                self.run.time_budget.lose(wait.began);
                return Stop::Skip(GIVEN_UP.into());
            }
        };
        let found = format!("a timeout after {} (see --timeout)", humantime::format_duration(wait.span));
        self.miss(expected, found).amend(|miss| miss.kind = kind)
    }
}
