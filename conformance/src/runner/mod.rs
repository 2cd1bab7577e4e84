//! Runs the checks that it is given, and decides their order, their agents and their timeouts.

mod check;
mod cx;
mod hosts;
mod ledger;
mod life_cycle;
pub mod needs;
mod options;
mod parts;
mod pool;
mod recent_steps;
mod replay;
mod run;
mod schedule;
mod time_budget;
mod waiting;

use std::rc::Rc;

use agentwire_spec::openbot::Agent;
pub(crate) use check::checks;
pub use check::{Check, Checked, Kind, Miss, Stop, answers, skip};
pub use cx::{Cx, quote};
use futures_util::future::LocalBoxFuture;
pub use hosts::renew;
pub use ledger::Obstacle;
pub use life_cycle::{EXITS_ON_SIGTERM, Restart};
pub use needs::Needs;
pub use options::Options;
pub use parts::Parts;
pub use replay::Replay;
pub use run::{A_FEW, IN_FLIGHT, Run};

use crate::host::{Ending, Host, Subject};

/// Why a run could not begin.
#[derive(Debug, thiserror::Error)]
pub enum RunError {
    /// The options are invalid, or name something that the host does not have.
    #[error("{0}")]
    Usage(String),
    /// The host does not start, nothing listens at its address, or the server there does not have this API.
    #[error("{0:#}")]
    Unreachable(anyhow::Error),
}

/// The runner's input.
pub struct Suite {
    /// Every check, the basic ones first.
    pub checks: Vec<&'static Check>,
    /// Lists OpenBot's agents on each fresh host.
    pub list_agents: for<'a> fn(&'a Cx) -> LocalBoxFuture<'a, Checked<Agents>>,
    /// Inspects one API of the first host before any check runs. An error means that the server does not have that API.
    pub survey: for<'a> fn(&'a Cx) -> LocalBoxFuture<'a, anyhow::Result<()>>,
}

/// OpenBot's agents.
#[derive(Default)]
pub struct Agents {
    pub listed: Vec<Agent>,
    /// The ids of the agents that are listed but refuse local scripts. Checks cannot use them.
    pub closed: Vec<String>,
}

/// Runs the `wanted` checks whose API the host serves. Returns the finished run and those checks.
pub async fn perform(
    subject: Subject,
    options: Options,
    suite: Suite,
    mut wanted: Vec<&'static Check>,
) -> Result<(Rc<Run>, Vec<&'static Check>), RunError> {
    if !options.agents.is_empty() && (options.disposable || matches!(subject, Subject::Launched(_))) {
        let cause = "--agent allows only that agent, but --disposable and --spawn allow all agents; give only one";
        return Err(RunError::Usage(cause.into()));
    }
    let host = Host::open(subject, options.timeout).await.map_err(RunError::Unreachable)?;
    wanted.retain(|check| host.endpoints().of(check.requirement.api()).is_some());
    let run = Rc::new(Run::new(options, host, suite));
    hosts::inspect_first_host(&run, &wanted).await?;

    let (mut tried, mut next) = (Vec::new(), wanted.clone());
    while !next.is_empty() {
        schedule::run_all(&run, &next).await;
        tried.append(&mut next);
        next.extend(untried_prerequisites(&run, &tried).filter(|_| run.options.replay.is_none()));
    }
    hosts::end(&run, if run.time_budget.has_missed_a_deadline() { Ending::Kill } else { Ending::Stop }).await;
    Ok((run, wanted))
}

/// The checks that `--only` left out, but whose failure would explain a miss. Without them, a partial run could fail a
/// requirement that a full run skips.
fn untried_prerequisites(run: &Run, tried: &[&'static Check]) -> impl Iterator<Item = &'static Check> {
    let prerequisites = run.ledger.borrow().prerequisites();
    let is_untried =
        move |check: &&Check| prerequisites.contains(&check.requirement) && !tried.iter().any(|it| it.is(check));
    run.suite.checks.iter().copied().filter(is_untried)
}
