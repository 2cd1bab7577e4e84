//! The order of the checks.

use std::rc::Rc;

use agentwire_spec::Api;
use futures_util::future::{join, join_all};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::check::{Check, Checked, Stop};
use super::needs::{Permission, Phase};
use super::run::{A_FEW, GIVEN_UP};
use super::{Cx, Run, renew};
use crate::report::Evidence;

struct Schedule<'a> {
    run: &'a Rc<Run>,
    /// The checks that fit into the few turns which `--agent` would permit on this host's agents.
    within_a_few_turns: Vec<&'static Check>,
    progress: ProgressBar,
}

/// On a host that cannot be replaced, agents and tasks run out. So the checks that need less permission run first, and
/// a run with more permission never tests less.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Wave {
    AFewTurns,
    AFewScriptedTurns,
    Disposable,
    Rest,
}

pub async fn run_all(run: &Rc<Run>, checks: &[&'static Check]) {
    let progress = match run.options.progress {
        true => ProgressBar::new(checks.len() as u64).with_finish(ProgressFinish::AndClear),
        false => ProgressBar::hidden(),
    };
    progress.set_style(ProgressStyle::with_template("{bar:30} {pos}/{len} {wide_msg}").expect("a valid template"));
    let schedule = Schedule { run, within_a_few_turns: within_a_few_turns(run, checks), progress };
    let in_phase = |phase: Phase| -> Vec<_> { checks.iter().copied().filter(|it| it.needs.phase == phase).collect() };

    schedule.settle(checks).await;
    let (openbot, mut winclaw): (Vec<_>, Vec<_>) =
        in_phase(Phase::Shared).into_iter().partition(|check| check.requirement.api() == Api::OpenBot);
    winclaw.sort_by_key(|check| schedule.wave(check));
    // Tasks run one at a time, so that a cancel that stops too many tasks cannot fail another check.
    let tasks = schedule.one_by_one(winclaw);
    let (out_of_agents, ()) = join(schedule.in_waves([openbot, in_phase(Phase::Changing)]), tasks).await;
    for checks in out_of_agents {
        schedule.in_rounds(checks).await;
    }

    if !run.host.is_launched() {
        schedule.one_by_one(in_phase(Phase::Generated)).await;
    }
    schedule.one_by_one(in_phase(Phase::Alone)).await;
    for phase in [Phase::Stop, Phase::Kill] {
        schedule.in_rounds(in_phase(phase)).await;
    }
    if run.host.is_launched() {
        schedule.one_by_one(in_phase(Phase::Generated)).await;
    }
}

/// The cheapest of the checks that need only permission for turns. Those without scripts come first.
fn within_a_few_turns(run: &Run, checks: &[&'static Check]) -> Vec<&'static Check> {
    let agents = run.pool().size();
    let mut checks: Vec<_> = checks.iter().copied().filter(|it| it.needs.permission == Permission::Turns).collect();
    checks.retain(|check| check.needs.agents <= agents);
    checks.sort_by_key(|check| (check.needs.scripted, check.needs.agents > 1, check.needs.cost()));
    let mut spent = 0;
    checks.retain(|check| {
        spent += check.needs.cost();
        spent <= A_FEW * agents
    });
    checks
}

impl Schedule<'_> {
    fn wave(&self, check: &Check) -> Wave {
        let is_few = match check.needs.permission {
            Permission::None => !(check.needs.agent_is_optional && self.run.options.disposable),
            Permission::Turns => self.within_a_few_turns.iter().any(|other| other.is(check)),
            permission => permission == Permission::Tasks,
        };
        match (is_few, check.needs.scripted) {
            (true, false) => Wave::AFewTurns,
            (true, true) => Wave::AFewScriptedTurns,
            (false, false) => Wave::Disposable,
            (false, true) => Wave::Rest,
        }
    }

    /// Runs the checks of each group concurrently. Returns the checks that must wait for a fresh host.
    async fn in_waves(&self, groups: [Vec<&'static Check>; 2]) -> Vec<Vec<&'static Check>> {
        let mut out_of_agents = Vec::new();
        if self.run.host.is_launched() {
            for group in groups {
                out_of_agents.push(self.concurrently(&group).await.into_iter().map(|(check, _)| check).collect());
            }
            return out_of_agents;
        }
        for wave in [Wave::AFewTurns, Wave::AFewScriptedTurns, Wave::Disposable, Wave::Rest] {
            for group in &groups {
                let mut checks: Vec<_> = group.iter().copied().filter(|check| self.wave(check) == wave).collect();
                checks.sort_by_key(|check| (check.needs.agents > 1, check.needs.cost()));
                if wave == Wave::AFewScriptedTurns && !self.run.options.scripted {
                    // What is left for the next wave must not depend on `--scripted`.
                    checks.iter().for_each(|check| self.run.pool().set_aside(&check.needs));
                }
                self.in_rounds(checks).await;
            }
        }
        out_of_agents
    }

    /// Runs checks concurrently, and retries those that found no agents for as long as that makes progress.
    async fn in_rounds(&self, mut checks: Vec<&'static Check>) {
        let run = self.run;
        while !checks.is_empty() {
            self.settle(&checks).await;
            let was_fresh = !run.pool().is_used();
            let out_of_agents = self.concurrently(&checks).await;
            let may_renew = run.host.is_launched();
            if out_of_agents.len() == checks.len() && (was_fresh || !may_renew) {
                return out_of_agents.into_iter().for_each(|(check, stop)| self.close(check, Err(stop)));
            }
            checks = out_of_agents.into_iter().map(|(check, _)| check).collect();
            if may_renew && !checks.is_empty() {
                renew(run).await;
            }
        }
    }

    /// Runs checks concurrently, and returns those that ran out of agents.
    async fn concurrently(&self, checks: &[&'static Check]) -> Vec<(&'static Check, Stop)> {
        let restarts = &self.run.restarts;
        let restarts_the_host = |check: &Check| check.needs.phase.restart().is_some();
        restarts.join(checks.iter().filter(|check| restarts_the_host(check)).count());
        let results = join_all(checks.iter().map(async |&check| {
            let result = self.attempt(check).await;
            if restarts_the_host(check) {
                restarts.leave();
            }
            match result {
                Err(stop @ Stop::OutOfAgents(count)) if count <= self.run.pool().size() => Some((check, stop)),
                result => {
                    self.close(check, result);
                    None
                }
            }
        }));
        join(results, restarts.serve()).await.0.into_iter().flatten().collect()
    }

    async fn one_by_one(&self, checks: Vec<&'static Check>) {
        for check in checks {
            self.in_rounds(vec![check]).await;
        }
    }

    /// Replaces the host if an earlier failure may have left it in an unknown state, and any of `checks` will run on
    /// it.
    async fn settle(&self, checks: &[&'static Check]) {
        let run = self.run;
        if run.state_is_unknown.get() && run.host.is_launched() && checks.iter().any(|it| self.obstacle(it).is_none()) {
            renew(run).await;
        }
    }

    /// What keeps a check from running, even on a fresh host.
    fn obstacle(&self, check: &Check) -> Option<Stop> {
        let run = self.run;
        let unmet = check.needs.unmet(&run.options, &run.host).map(Stop::Skip);
        let is_beyond_a_few = check.needs.permission == Permission::Turns && self.wave(check) >= Wave::Disposable;
        let too_many = (is_beyond_a_few && !run.options.disposable)
            .then(|| Stop::Skip("needs one more --agent NAME, or --disposable".into()));
        let given_up = || run.time_budget.is_exhausted().then(|| Stop::Skip(GIVEN_UP.into()));
        unmet.or_else(|| run.outage(check.requirement.api())).or(too_many).or_else(given_up)
    }

    async fn attempt(&self, check: &'static Check) -> Checked<Option<Evidence>> {
        let (run, needs) = (self.run, &check.needs);
        if let Some(obstacle) = self.obstacle(check) {
            return Err(obstacle);
        }
        if run.state_is_unknown.get() {
            let needs = "needs --spawn CMD, since an earlier failure may have left the host in an unknown state";
            return Err(Stop::Skip(needs.into()));
        }
        self.progress.set_message(check.requirement.id);
        let cx = Cx::new(run.clone(), check);
        let result = cx
            .attempt(async |cx| {
                cx.lease_for(needs).await?;
                (check.run)(cx).await
            })
            .await;
        result.map(|()| cx.sample())
    }

    fn close(&self, check: &'static Check, result: Checked<Option<Evidence>>) {
        Cx::new(self.run.clone(), check).close(result);
        self.progress.inc(1);
    }
}
