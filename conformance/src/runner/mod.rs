//! Runs the checks: which of them, in what order, on which agents, and for how long.

mod check;
mod cx;
mod ledger;
pub mod needs;
mod options;
mod patience;
mod pool;
mod run;
mod schedule;

use std::rc::Rc;

use agentwire_spec::Requirement;
use agentwire_spec::control::{Model, Target};
use agentwire_spec::script::Step;
pub(crate) use check::checks;
pub use check::{Check, Checked, Given, Miss, Stop, skip};
pub use cx::Cx;
pub use ledger::Obstacle;
pub use needs::Needs;
pub use options::Options;
pub use patience::AGAIN;
pub use run::{A_FEW, IN_FLIGHT};
pub use schedule::renew;
use tokio::time::Instant;

use self::run::Run;
use crate::host::{Ending, Host, Subject};
use crate::pattern;
use crate::report::Report;

/// Why a run could not begin.
#[derive(Debug, thiserror::Error)]
pub enum RunError {
    /// The options make no sense, or name something that the host does not have.
    #[error("{0}")]
    Usage(String),
    /// The host does not start, or nothing listens where it should.
    #[error("{0:#}")]
    Unreachable(anyhow::Error),
}

/// Runs the suite on a host.
///
/// The future is not `Send`: await it in a test or in `block_on`. Dropping it kills any host that it launched.
pub async fn run(subject: Subject, options: Options) -> Result<Report, RunError> {
    let began = Instant::now();
    let wanted = wanted_checks(&options)?;
    let (run, checks) = perform(subject, options, wanted).await?;

    let apis: Vec<_> = run.host.endpoints().apis().collect();
    let ledger = run.ledger.borrow();
    let is_shown = |requirement: &Requirement| {
        checks.iter().any(|check| check.requirement == *requirement) || ledger.is_in_the_way(*requirement)
    };
    let verdicts =
        Requirement::all().filter(is_shown).map(|requirement| ledger.verdict(requirement, run.options.strict));
    let report = Report::new(&apis, verdicts.collect(), began.elapsed(), Some(run.options.seed));
    Ok(Report { generated_inputs: run.generated_inputs.get(), ..report })
}

/// Performs those of `checks` whose API the host serves, and gives them with the run that is then over.
pub async fn perform(
    subject: Subject,
    options: Options,
    mut checks: Vec<&'static Check>,
) -> Result<(Rc<Run>, Vec<&'static Check>), RunError> {
    let host = Host::open(subject, options.timeout).await.map_err(RunError::Unreachable)?;
    checks.retain(|check| host.endpoints().of(check.requirement.api()).is_some());
    let run = Rc::new(Run::new(options, host));
    check_target(&run.target).map_err(RunError::Usage)?;
    schedule::meet(&run).await?;
    schedule::run_all(&run, &checks).await;
    if run.options.replay.is_none() {
        schedule::run_all(&run, &unheard_witnesses(&run, &checks)).await;
    }
    run.host.end(if run.patience.is_tried() { Ending::Kill } else { Ending::Stop }).await;
    Ok((run, checks))
}

/// The checks that `--only` left out, but whose failure would explain a miss. Without them a part of the run would
/// blame what the whole does not.
fn unheard_witnesses(run: &Run, tried: &[&'static Check]) -> Vec<&'static Check> {
    let witnesses = run.ledger.borrow().witnesses();
    let is_unheard = |check: &&Check| witnesses.contains(&check.requirement) && !tried.iter().any(|it| it.is(check));
    crate::checks::all().filter(is_unheard).collect()
}

/// A mistake here would be charged to the host.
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
            Err(format!("the target's model `{model}` has a `defaultEffort` that its `efforts` lack"))
        }
        None => Ok(()),
    }
}

fn wanted_checks(options: &Options) -> Result<Vec<&'static Check>, RunError> {
    if let Some(replay) = &options.replay {
        let check = crate::checks::all().find(|check| replay.is_of(check));
        return check
            .map(|check| vec![check])
            .ok_or(RunError::Usage("the steps are of no property that this version has".into()));
    }
    let ids: Vec<_> = Requirement::all().map(|requirement| requirement.id).collect();
    let wanted = pattern::pick(&ids, &options.only)
        .map_err(|pattern| RunError::Usage(format!("no requirement matches `{pattern}`; `list` shows them all")))?;
    Ok(crate::checks::all().filter(|check| wanted.contains(&check.requirement.id)).collect())
}
