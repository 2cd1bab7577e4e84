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
pub(crate) use check::checks;
pub use check::{Check, Checked, Given, Miss, Stop, skip};
pub use cx::Cx;
pub use ledger::Obstacle;
pub use needs::Needs;
pub use options::{Options, selects, selects_id};
pub use run::A_FEW;
pub use schedule::renew;
use tokio::time::Instant;

use self::run::Run;
use crate::host::{Ending, Host, Subject};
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
    Ok(Report::new(&apis, verdicts.collect(), began.elapsed(), Some(run.options.seed)))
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
    schedule::run_all(&run, &checks).await?;
    run.host.end(if run.patience.is_tried() { Ending::Kill } else { Ending::Stop }).await;
    Ok((run, checks))
}

fn wanted_checks(options: &Options) -> Result<Vec<&'static Check>, RunError> {
    if let Some(replay) = &options.replay {
        let check = crate::checks::all().find(|check| replay.is_of(check));
        return check
            .map(|check| vec![check])
            .ok_or(RunError::Usage("the steps are of no property that this version has".into()));
    }
    let finds_nothing = |pattern: &&String| !Requirement::all().any(|it| selects(std::slice::from_ref(pattern), it));
    if let Some(pattern) = options.only.iter().find(finds_nothing) {
        return Err(RunError::Usage(format!("no requirement matches `{pattern}`; `list` shows them all")));
    }
    Ok(crate::checks::all().filter(|check| selects(&options.only, check.requirement)).collect())
}
