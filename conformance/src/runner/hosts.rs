//! The hosts of a run: inspecting each new host, and replacing one whose agents are used up.

use std::rc::Rc;

use agentwire_spec::Api;
use agentwire_spec::control::{Model, Target};
use agentwire_spec::openbot::Agent;
use agentwire_spec::script::Step;

use super::check::{Check, Kind, answers};
use super::pool::Pool;
use super::{Cx, Run, RunError};
use crate::host::Ending;

/// A context for work that serves all the checks of an API. Its findings are recorded under the first of those checks.
fn on_behalf_of(run: &Rc<Run>, api: Api) -> Cx {
    let first = run.suite.checks.iter().find(|check| check.requirement.api() == api);
    Cx::new(run.clone(), first.expect("each API has checks"))
}

pub async fn inspect_first_host(run: &Rc<Run>, wanted: &[&Check]) -> Result<(), RunError> {
    check_target(&run.target()).map_err(RunError::Usage)?;
    fill_pool(run).await?;
    for api in Api::ALL {
        if wanted.iter().any(|check| check.requirement.api() == api) && run.outage(api).is_none() {
            (run.suite.survey)(&on_behalf_of(run, api)).await.map_err(RunError::Unreachable)?;
        }
    }
    Ok(())
}

/// Ends a launched host. It first checks whether the host has already crashed, so that a crash is not mistaken for this
/// shutdown.
pub async fn end(run: &Rc<Run>, ending: Ending) {
    if !run.state_is_unknown.get() {
        on_behalf_of(run, run.first_api()).detect_crash().await;
    }
    run.host.end(ending).await;
}

/// Replaces a launched host by a fresh one.
pub async fn renew(run: &Rc<Run>) {
    end(run, Ending::Kill).await;
    if run.time_budget.is_exhausted() || run.host.endpoints().apis().all(|api| run.outage(api).is_some()) {
        return;
    }
    run.state_is_unknown.set(false);
    run.host_notes.clear();
    let failure = match run.host.renew().await {
        Ok(()) => fill_pool(run).await.err().map(anyhow::Error::from),
        Err(failure) => Some(failure),
    };
    if let Some(failure) = failure {
        let cx = on_behalf_of(run, run.first_api()).under(answers(run.first_api()));
        let detail = Some(run.host.secrets.mask(&format!("{failure:#}")));
        let miss = cx.miss("the host to start on a new data folder", "that it did not");
        let miss = miss.amend(|miss| miss.finding.detail = detail).for_whole_host(Kind::Outage, "the host starts");
        cx.declare_outage(&Api::ALL, miss);
    }
}

/// Lists OpenBot's agents for the checks to lease. If that fails, the remaining OpenBot checks are skipped.
async fn fill_pool(run: &Rc<Run>) -> Result<(), RunError> {
    if run.host.endpoints().of(Api::OpenBot).is_none() || run.outage(Api::OpenBot).is_some() {
        return Ok(());
    }
    let cx = on_behalf_of(run, Api::OpenBot);
    match (run.suite.list_agents)(&cx).await {
        Ok(agents) => {
            let named = run.options.agents.iter().map(|name| find(&agents.listed, name));
            let named = named.collect::<Result<Vec<_>, _>>()?;
            let permitted = |agent: &Agent| run.options.disposable || named.contains(&agent.id);
            run.pool.replace(Rc::new(Pool::new(agents, permitted, run.allowance())));
        }
        Err(stop) => {
            cx.account_for(&stop);
            cx.declare_outage(&[Api::OpenBot], stop.for_whole_host(Kind::Outage, "the agents can be listed"));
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

/// Validates the target, because a mistake in it would be reported as a failure of the host.
fn check_target(target: &Target) -> Result<(), String> {
    let is_step = |name: &&String| *name == "secret" || Step::NAMES.contains(&name.as_str());
    if let Some(name) = target.unplayable_steps.iter().find(|name| !is_step(name)) {
        return Err(format!("the target's `unplayableSteps` has `{name}`; the steps are {}", Step::NAMES.join(", ")));
    }
    if target.hourly_limit == Some(0) {
        return Err("the target's `hourlyLimit` has to be at least 1".into());
    }
    match target.models.iter().find(|it| it.default_effort.as_ref().is_some_and(|effort| !it.efforts.contains(effort)))
    {
        Some(Model { model, .. }) => {
            Err(format!("the target's model `{model}` has a `defaultEffort` that is not in its `efforts`"))
        }
        None => Ok(()),
    }
}
