//! Restarts of the host, which checks share, and crashes, which are reported only once.

use std::path::PathBuf;
use std::time::Duration;

use agentwire_spec::Api;
use agentwire_spec::requirements::ShownBy;
use agentwire_spec::requirements::openbot::files;
use tokio::sync::{oneshot, watch};
use tokio::time::{sleep, timeout};

use super::check::{Checked, Kind, Stop, answers};
use super::{Cx, Run};
use crate::host::Ending;
use crate::wire;

/// How long to wait for a crashed host's exit status, so that the report can say how it ended.
const EXIT_WAIT: Duration = Duration::from_millis(100);
pub const EXITS_ON_SIGTERM: &str = "needs a host that exits on SIGTERM";

/// What the suite observed during a restart.
#[derive(Clone)]
pub struct Restart {
    /// Whether the host ended in the way that was asked.
    pub was_as_asked: bool,
    /// The OpenBot files that still existed while the host was down.
    pub files_left: Vec<PathBuf>,
}

/// The concurrent checks that restart the host. The host restarts when all of them are waiting for a restart.
#[derive(Default)]
pub struct Restarts(watch::Sender<Group>);

#[derive(Default)]
struct Group {
    members: usize,
    waiting: Vec<(Cx, oneshot::Sender<Checked<Restart>>)>,
}

impl Restarts {
    pub(super) fn join(&self, members: usize) {
        self.0.send_modify(|group| group.members += members);
    }

    pub(super) fn leave(&self) {
        self.0.send_modify(|group| group.members -= 1);
    }

    /// Restarts the host each time all members are waiting, until the group is empty.
    pub(super) async fn serve(&self) {
        loop {
            let _ = self.0.subscribe().wait_for(|group| group.waiting.len() == group.members).await;
            let mut waiting = Vec::new();
            self.0.send_modify(|group| waiting = std::mem::take(&mut group.waiting));
            let Some((cx, _)) = waiting.first() else { return };
            let restart = cx.restart_now().await;
            waiting.into_iter().for_each(|(_, member)| drop(member.send(restart.clone())));
        }
    }
}

impl Cx {
    /// Whether the check's row asks for a stop or a kill.
    pub fn ending(&self) -> Ending {
        self.check.needs.phase.restart().unwrap_or(Ending::Stop)
    }

    /// Ends the host, and starts it again on the same data.
    pub async fn restart_host(&self) -> Checked<Restart> {
        let restart = match self.check.needs.phase.restart() {
            Some(_) => {
                let (sender, restart) = oneshot::channel();
                self.run.restarts.0.send_modify(|group| group.waiting.push((self.clone(), sender)));
                restart.await.expect("the group is served while it has members")?
            }
            None => self.restart_now().await?,
        };
        self.attempt.was_killed_instead.update(|was| was || !restart.was_as_asked);
        self.attempt.recent_steps.add_restart(match self.ending() {
            Ending::Stop if restart.was_as_asked => "the host is stopped",
            _ => "the host is killed",
        });
        Ok(restart)
    }

    async fn restart_now(&self) -> Checked<Restart> {
        let (host, ending) = (&self.run.host, self.ending());
        self.detect_crash().await;
        if let Some(outage) = self.run.outage(self.api()) {
            return Err(outage);
        }
        let restart = Restart { was_as_asked: host.end(ending).await, files_left: host.endpoints().files() };
        let Err(failure) = host.start().await else { return Ok(restart) };

        self.run.state_is_unknown.set(true);
        let broken = match self.run.first_api() {
            Api::OpenBot if ending == Ending::Kill || !restart.was_as_asked => files::REPLACED,
            api => answers(api),
        };
        let miss = self.under(broken).miss("the host to start again on its data folder", "that it did not");
        let detail = Some(host.secrets.mask(&format!("{failure:#}")));
        Err(miss.amend(|miss| miss.finding.detail = detail).for_whole_host(Kind::Outage, "the host starts again"))
    }

    /// Turns a miss into a skip if the host may have lost the data only because it had to be killed instead of stopped.
    pub(super) fn unless_lost_in_a_kill(&self, stop: Stop) -> Stop {
        match &stop {
            Stop::Miss(miss) if miss.kind.can_be_explained() && self.may_be_a_loss(miss.requirement) => {
                Stop::Skip(EXITS_ON_SIGTERM.into())
            }
            _ => stop,
        }
    }

    fn may_be_a_loss(&self, missed: agentwire_spec::Requirement) -> bool {
        missed == self.check.requirement || missed.shown_by == ShownBy::Spawn
    }

    /// Stops the check if its connection failed because the host has died.
    pub async fn ensure_alive(&self) -> Checked {
        sleep(EXIT_WAIT).await;
        self.detect_crash().await;
        self.run.outage(self.api()).map_or(Ok(()), Err)
    }

    /// If the host has crashed, records one failure, so that the other checks are skipped.
    pub(super) async fn detect_crash(&self) {
        let down = self.run.apis_that_are_down().await;
        let Some(&first) = down.iter().find(|api| **api == self.api()).or(down.first()) else { return };
        sleep(EXIT_WAIT).await;
        let death = self.under(answers(first)).miss("the host to keep running", "nothing listens on its port any more");
        let death = death.amend(|miss| miss.finding.detail = self.run.host.last_words());
        self.declare_outage(&down, death.for_whole_host(Kind::Outage, "the host stays up"));
    }

    /// Records why these APIs cannot be tested any further, unless a reason is already recorded.
    pub(super) fn declare_outage(&self, apis: &[Api], why: Stop) {
        let apis: Vec<_> = apis.iter().filter(|api| self.run.outage(**api).is_none()).collect();
        if let (Stop::Miss(miss), false) = (&why, apis.is_empty()) {
            self.run.ledger.borrow_mut().note(self.check, (**miss).clone());
        }
        self.run.outages.borrow_mut().extend(apis.into_iter().map(|&api| (api, why.clone())));
    }
}

impl Run {
    /// The APIs that should be running, but whose ports refuse connections.
    async fn apis_that_are_down(&self) -> Vec<Api> {
        let mut down = Vec::new();
        for api in Api::ALL.into_iter().filter(|&api| self.host.is_started() && self.outage(api).is_none()) {
            let Some(address) = self.host.endpoints().of(api).map(|endpoint| endpoint.address) else { continue };
            if let Ok(Err(_)) = timeout(self.options.timeout / 4, wire::connect(address)).await {
                down.push(api);
            }
        }
        down
    }
}
