//! What a check holds in its hand: the run, its agents, its evidence, and the requirement that it is judging.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::fmt::Debug;
use std::pin::pin;
use std::rc::Rc;
use std::time::Duration;

use agentwire_spec::requirements::ShownBy;
use agentwire_spec::{Level, Requirement};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::check::{Check, Checked, Miss, Stop};
use super::needs::{Spend, Suits};
use super::patience::{Late, Wait};
use super::pool::Lease;
use super::run::Run;
use crate::report::{Evidence, Finding, brief};
use crate::wire::{Exchange, Request};

/// How many exchanges a finding shows.
const EVIDENCE: usize = 5;
/// How many characters of a value a finding quotes.
const QUOTED: usize = 300;
/// A moment is this fraction of the timeout.
const MOMENT: u32 = 20;
const LAST_ROUNDS: usize = 10;
const SHORTEST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

#[derive(Clone)]
pub struct Cx {
    pub run: Rc<Run>,
    pub check: &'static Check,
    /// What a miss is charged to.
    pub requirement: Requirement,
    attempt: Rc<Attempt>,
}

/// What lasts for one go at a check.
#[derive(Default)]
struct Attempt {
    leases: RefCell<Vec<Lease>>,
    exchanges: RefCell<VecDeque<Rc<Exchange>>>,
    witnesses: RefCell<Vec<Requirement>>,
    gave_work: Cell<bool>,
    last_request: Cell<Option<Instant>>,
    /// What it would take for a loss across its restart to be the fault of the host.
    doubt: Cell<Option<&'static str>>,
}

impl Cx {
    pub fn new(run: Rc<Run>, check: &'static Check) -> Self {
        Self { run, check, requirement: check.requirement, attempt: Rc::default() }
    }

    /// Runs `body` with agents and evidence of its own. Only its last exchange stays.
    pub async fn attempt(&self, body: impl AsyncFnOnce(&Cx) -> Checked) -> Checked {
        let cx = Self::new(self.run.clone(), self.check);
        let result = match (body(&cx).await, cx.attempt.doubt.get()) {
            (Err(Stop::Miss(miss)), Some(needs)) if miss.requirement.shown_by == ShownBy::Spawn => {
                Err(Stop::Skip(needs.into()))
            }
            (result, _) => result,
        };
        if let (Err(stop), Some(since)) = (&result, cx.attempt.last_request.get())
            && stop.cause().is_some_and(|requirement| requirement.level == Level::Must)
        {
            self.run.patience.waste(since);
        }
        let leases = cx.attempt.leases.take();
        if result.is_err() && cx.attempt.gave_work.get() {
            leases.iter().for_each(Lease::spoil);
        }
        self.attempt.exchanges.borrow_mut().extend(cx.attempt.exchanges.borrow_mut().pop_back());
        self.trim_exchanges();
        result
    }

    /// The last exchange, to show how a check passed.
    pub fn sample(&self) -> Option<Evidence> {
        self.attempt.exchanges.borrow().back().map(|last| last.evidence(&self.run.host.secrets))
    }

    /// Takes `count` agents until the attempt ends.
    pub async fn lease(&self, count: usize, spend: Spend) -> Checked {
        self.lease_suited(count, spend, self.check.needs.suits).await
    }

    /// The same, with a preference other than the one that the check declares.
    pub async fn lease_suited(&self, count: usize, spend: Spend, suits: Option<Suits>) -> Checked {
        let requests = spend.at_least();
        if requests > self.run.allowance() {
            return Err(Stop::Skip(match requests > self.run.hourly_limit() {
                true => "needs a higher hourly limit".into(),
                false => "needs --disposable".into(),
            }));
        }
        let pool = self.run.pool.borrow().clone();
        let leases = pool.lease(count, spend, suits, &self.run.target).await;
        self.attempt.leases.borrow_mut().extend(leases.ok_or(Stop::Starved(count))?);
        Ok(())
    }

    pub fn leased(&self, index: usize) -> agentwire_spec::openbot::Agent {
        self.attempt.leases.borrow()[index].agent().clone()
    }

    /// The same check, judging another requirement.
    pub fn under(&self, requirement: Requirement) -> Self {
        Self { requirement, ..self.clone() }
    }

    /// Declares that what follows is judged by what `witness` promises, such as a true answer.
    pub fn rely_on(&self, witness: Requirement) {
        let mut witnesses = self.attempt.witnesses.borrow_mut();
        if !witnesses.contains(&witness) {
            witnesses.push(witness);
        }
    }

    /// Declares that a restart was harsher than meant. What outlives it counts, but to blame a loss it `needs` more.
    pub fn doubt_restart(&self, needs: &'static str) {
        self.attempt.doubt.set(Some(needs));
    }

    /// Opens the record of a request.
    pub fn record(&self, request: Request) -> Rc<Exchange> {
        self.attempt.last_request.set(Some(Instant::now()));
        self.attempt
            .gave_work
            .set(self.attempt.gave_work.get() || request.route.is_some_and(|route| route.spends_limit));
        let exchange = Rc::new(Exchange::new(request));
        self.point_at(&exchange);
        exchange
    }

    /// Makes `exchange` the one that a finding ends with. It stands for the polls like it that came before.
    pub fn point_at(&self, exchange: &Rc<Exchange>) {
        let is_poll = exchange.request.method.is_safe();
        let mut exchanges = self.attempt.exchanges.borrow_mut();
        exchanges.retain(|other| !(Rc::ptr_eq(other, exchange) || is_poll && other.request.repeats(&exchange.request)));
        exchanges.push_back(exchange.clone());
        drop(exchanges);
        self.trim_exchanges();
    }

    fn trim_exchanges(&self) {
        let mut exchanges = self.attempt.exchanges.borrow_mut();
        let excess = exchanges.len().saturating_sub(EVIDENCE);
        exchanges.drain(..excess);
    }

    /// A miss that the last exchange shows by itself.
    pub fn miss(&self, expected: impl AsRef<str>, found: impl AsRef<str>) -> Stop {
        Stop::Miss(Box::new(self.describe(expected.as_ref(), found.as_ref())))
    }

    fn describe(&self, expected: &str, found: &str) -> Miss {
        let secrets = &self.run.host.secrets;
        let quote = |text: &str| brief(&secrets.mask(&text[..text.floor_char_boundary(16 * QUOTED)]), QUOTED);
        let finding = Finding {
            check: self.check.title(),
            expected: quote(expected),
            found: quote(found),
            exchanges: self.attempt.exchanges.borrow().iter().map(|exchange| exchange.evidence(secrets)).collect(),
            ..Finding::default()
        };
        Miss { requirement: self.requirement, finding, witnesses: Vec::new() }
    }

    /// Stops the check unless `holds`.
    pub fn ensure(&self, holds: bool, expected: impl AsRef<str>, found: impl Debug) -> Checked {
        if holds {
            return Ok(());
        }
        let miss = self.describe(expected.as_ref(), &format!("{found:?}"));
        Err(Stop::Miss(Box::new(Miss { witnesses: self.attempt.witnesses.borrow().clone(), ..miss })))
    }

    /// Stops the check unless `what` is as `expected`.
    pub fn ensure_eq<T: PartialEq<U> + Debug, U: Debug>(&self, what: &str, found: T, expected: U) -> Checked {
        self.ensure(found == expected, format!("{what} to be {expected:?}"), found)
    }

    /// Records a miss of `requirement` that does not keep the check from going on.
    pub fn note(&self, requirement: Requirement, expected: impl AsRef<str>, found: impl AsRef<str>) {
        if !self.run.ledger.borrow().has_noted(self.check, requirement) {
            let miss = self.under(requirement).describe(expected.as_ref(), found.as_ref());
            self.run.ledger.borrow_mut().note(self.check, miss);
        }
    }

    /// Records that a part of the check cannot be tried here, and what it would take.
    pub fn leave_untried(&self, needs: impl Into<String>) {
        self.run.ledger.borrow_mut().leave_untried(self.check, needs.into());
    }

    /// Gives `work` this many timeouts to bring about what is `expected`.
    pub async fn within<T>(&self, timeouts: u32, expected: &str, work: impl Future<Output = T>) -> Checked<T> {
        let wait = self.run.patience.wait(self.requirement, timeouts);
        let mut work = pin!(work);
        if let Ok(done) = timeout_at(wait.deadline(), &mut work).await {
            return Ok(done);
        }
        // If it is the suite that was held up, what has arrived meanwhile takes a few rounds of the runtime to be read.
        for _ in 0..LAST_ROUNDS {
            if let Ok(done) = timeout(Duration::from_millis(1), &mut work).await {
                return Ok(done);
            }
        }
        Err(self.late(wait, expected))
    }

    /// Polls until `look` sees what is `expected`, for at most the time of a turn.
    pub async fn until<T>(&self, expected: &str, mut look: impl AsyncFnMut() -> Checked<Option<T>>) -> Checked<T> {
        let wait = self.run.patience.wait(self.requirement, self.run.turn_timeouts());
        let began = Instant::now();
        loop {
            // Only a look that began after the deadline can miss it, however long the suite itself was held up.
            let is_last = Instant::now() >= wait.deadline();
            if let Some(seen) = look().await? {
                return Ok(seen);
            }
            if is_last {
                return Err(self.late(wait, expected));
            }
            // A quick host is done before the shortest pause that a timer can make is over.
            if began.elapsed() > SHORTEST_PAUSE {
                sleep(LONGEST_PAUSE.min(began.elapsed() / 2)).await;
            }
        }
    }

    /// Tries again for a moment while the outcome `is_early`, as when a host is still winding up its last turn.
    pub async fn when_ready<T>(
        &self,
        mut work: impl AsyncFnMut() -> Checked<T>,
        is_early: impl Fn(&T) -> bool,
    ) -> Checked<T> {
        let end = Instant::now() + self.run.options.timeout / MOMENT;
        loop {
            let is_last = Instant::now() >= end;
            match work().await? {
                outcome if is_last || !is_early(&outcome) => return Ok(outcome),
                _ => sleep(LONGEST_PAUSE / 10).await,
            }
        }
    }

    fn late(&self, wait: Wait<'_>, expected: &str) -> Stop {
        match wait.expire() {
            Late::Missed(span) => {
                self.miss(expected, format!("still not after {} (see --timeout)", humantime::format_duration(span)))
            }
            Late::Again => Stop::Blocked(self.requirement),
            Late::GivenUp => Stop::Skip(super::run::GIVEN_UP.into()),
        }
    }
}
