//! The order of the checks, and the hosts that they get.

use std::rc::Rc;

use agentwire_spec::Api;
use agentwire_spec::openbot::Agent;
use futures_util::future::{join, join_all};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::check::{Check, Checked, Stop};
use super::needs::Phase;
use super::run::{GIVEN_UP, Run};
use super::{Cx, RunError};
use crate::checks::FIRST_CONTACT;
use crate::drive::answers;
use crate::report::Evidence;

struct Schedule<'a> {
    run: &'a Rc<Run>,
    progress: ProgressBar,
}

pub async fn run_all(run: &Rc<Run>, checks: &[&'static Check]) {
    let progress = match run.options.progress {
        true => ProgressBar::new(checks.len() as u64).with_finish(ProgressFinish::AndClear),
        false => ProgressBar::hidden(),
    };
    progress.set_style(ProgressStyle::with_template("{bar:30} {pos}/{len} {wide_msg}").expect("a valid template"));
    let schedule = Schedule { run, progress };

    let in_phase = |phase: Phase| checks.iter().copied().filter(move |check| check.needs.phase == phase);
    let (openbot, winclaw): (Vec<_>, Vec<_>) =
        in_phase(Phase::Shared).partition(|check| check.requirement.api() == Api::OpenBot);
    let agents = async {
        let starved = schedule.side_by_side(openbot).await;
        [starved, schedule.side_by_side(in_phase(Phase::Changing).collect()).await].concat()
    };
    // Tasks take turns, so that a cancel that hits too much is blamed on no other check.
    let (mut starved, ()) = join(agents, schedule.one_by_one(winclaw, false)).await;
    while !starved.is_empty() {
        if run.outage(Api::OpenBot).is_none() {
            renew(run).await;
        }
        starved = schedule.side_by_side(starved).await;
    }

    let (first, last) =
        if run.host.is_launched() { (Phase::Alone, Phase::Generated) } else { (Phase::Generated, Phase::Alone) };
    schedule.one_by_one(in_phase(first).chain(in_phase(last)).collect(), true).await;
}

impl Schedule<'_> {
    /// Gives back the checks that ran out of agents, if a fresh host can be had for them.
    async fn side_by_side(&self, checks: Vec<&'static Check>) -> Vec<&'static Check> {
        let was_fresh = !self.run.pool.borrow().is_used();
        let results = join_all(checks.iter().enumerate().map(async |(index, &check)| {
            let result = self.attempt(check).await;
            // The first check on a fresh host has had its pick of the agents, so each round closes at least one.
            if matches!(result, Err(Stop::Starved(_))) && self.run.host.is_launched() && !(was_fresh && index == 0) {
                return Some(check);
            }
            self.close(check, result);
            None
        }));
        results.await.into_iter().flatten().collect()
    }

    async fn one_by_one(&self, checks: Vec<&'static Check>, has_the_host: bool) {
        let run = self.run;
        let may_renew = has_the_host && run.host.is_launched();
        for check in checks {
            let will_run = self.obstacle(check).is_none();
            if may_renew && will_run && run.unsettled.get() {
                renew(run).await;
            }
            let mut result = self.attempt(check).await;
            if may_renew && matches!(result, Err(Stop::Starved(_))) {
                renew(run).await;
                result = self.attempt(check).await;
            }
            if will_run
                && check.needs.phase == Phase::Alone
                && result.as_ref().is_err_and(|stop| stop.cause().is_some())
            {
                run.unsettled.set(true);
            }
            self.close(check, result);
        }
    }

    /// What keeps a check from running, even on a fresh host.
    fn obstacle(&self, check: &Check) -> Option<Stop> {
        let run = self.run;
        let unmet = check.needs.unmet(&run.options, &run.host).map(Stop::Skip);
        let given_up = || run.patience.is_over().then(|| Stop::Skip(GIVEN_UP.into()));
        unmet.or_else(|| run.outage(check.requirement.api())).or_else(given_up)
    }

    async fn attempt(&self, check: &'static Check) -> Checked<Option<Evidence>> {
        let (run, needs) = (self.run, &check.needs);
        if let Some(obstacle) = self.obstacle(check) {
            return Err(obstacle);
        }
        if run.unsettled.get() {
            return Err(Stop::Skip(
                "needs --spawn CMD, since an earlier failure may have left the host in any state".into(),
            ));
        }
        self.progress.set_message(check.requirement.id);
        let body = async |cx: &Cx| {
            cx.lease(needs.agents, needs.spend).await?;
            (check.run)(cx).await
        };
        let cx = Cx::new(run.clone(), check);
        cx.attempt(body).await.map(|()| cx.sample())
    }

    fn close(&self, check: &'static Check, result: Checked<Option<Evidence>>) {
        self.run.ledger.borrow_mut().close(check, result);
        self.progress.inc(1);
    }
}

/// Replaces a launched host by a fresh one.
pub async fn renew(run: &Rc<Run>) {
    if run.patience.is_over() {
        return;
    }
    run.unsettled.set(false);
    let failure = match run.host.renew().await {
        Ok(()) => meet(run).await.err().map(anyhow::Error::from),
        Err(failure) => Some(failure),
    };
    if let Some(failure) = failure {
        let api = run.host.endpoints().apis().next().expect("a host serves some API");
        let cx = Cx::new(run.clone(), FIRST_CONTACT).under(answers(api));
        let detail = Some(run.host.secrets.mask(&format!("{failure:#}")));
        let miss = cx.miss("the host to start on a new data folder", "that it did not");
        run.ledger.borrow_mut().close(FIRST_CONTACT, Err(miss.amend(|miss| miss.finding.detail = detail)));
        Api::ALL.into_iter().for_each(|down| run.declare_outage(down, Stop::Blocked(answers(api))));
    }
}

/// Lists OpenBot's agents and stocks the pool. A host that cannot list them is tried no further.
pub async fn meet(run: &Rc<Run>) -> Result<(), RunError> {
    if run.host.endpoints().of(Api::OpenBot).is_none() || run.outage(Api::OpenBot).is_some() {
        return Ok(());
    }
    match Cx::new(run.clone(), FIRST_CONTACT).list_agents().await {
        Ok(listed) => {
            let named = run.options.agents.iter().map(|name| find(&listed, name)).collect::<Result<Vec<_>, _>>()?;
            run.stock(listed, &named);
        }
        Err(stop) => {
            let outage = stop.cause().map_or(stop.clone(), Stop::Blocked);
            run.declare_outage(Api::OpenBot, outage);
            run.ledger.borrow_mut().close(FIRST_CONTACT, Err(stop));
        }
    }
    Ok(())
}

/// The id of the one agent that has this id or name.
fn find(listed: &[Agent], name: &str) -> Result<String, RunError> {
    let by_id: Vec<_> = listed.iter().filter(|agent| agent.id == name).collect();
    let by_name = || listed.iter().filter(|agent| agent.name.to_lowercase() == name.to_lowercase()).collect();
    match if by_id.is_empty() { by_name() } else { by_id }.as_slice() {
        [agent] => Ok(agent.id.clone()),
        [] => Err(RunError::Usage(format!("no agent with Local scripts on has the id or name `{name}`"))),
        _ => Err(RunError::Usage(format!("several agents are called `{name}`: give the id of one"))),
    }
}
