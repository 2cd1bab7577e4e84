//! A run of the suite: selects the checks, passes them to the runner, and builds the report.

use std::time::Instant;

use agentwire_spec::Requirement;

use crate::host::Subject;
use crate::report::Report;
use crate::runner::{self, Check, Options, RunError, Suite};
use crate::{checks, drive, pattern};

/// Runs the suite on a host.
///
/// The future is not `Send`: await it in a test or in `block_on`. Dropping it kills any host that it launched.
pub async fn run(subject: Subject, options: Options) -> Result<Report, RunError> {
    let began = Instant::now();
    let (all, wanted) = (Vec::from_iter(checks::all()), wanted_checks(&options)?);
    let suite = Suite {
        checks: all.clone(),
        list_agents: |cx| Box::pin(drive::usable_agents(cx)),
        survey: |cx| Box::pin(drive::survey_routes(cx)),
    };
    let (run, wanted) = runner::perform(subject, options, suite, wanted).await?;

    let apis: Vec<_> = run.host.endpoints().apis().collect();
    let verdicts = run.ledger.borrow().verdicts(&all, &wanted, run.options.strict);
    let report = Report::new(&apis, verdicts, began.elapsed(), Some(run.options.seed));
    Ok(Report { host: Some(run.host.name()), generated_inputs: run.generated_inputs.get(), ..report })
}

fn wanted_checks(options: &Options) -> Result<Vec<&'static Check>, RunError> {
    if let Some(replay) = &options.replay {
        let check = checks::all().find(|check| replay.is_of(check));
        return check
            .map(|check| vec![check])
            .ok_or(RunError::Usage("the saved steps are for a property that this version does not have".into()));
    }
    let ids: Vec<_> = Requirement::all().map(|requirement| requirement.id).collect();
    let wanted = pattern::pick(&ids, &options.only)
        .map_err(|pattern| RunError::Usage(format!("no requirement matches `{pattern}`; `list` shows them all")))?;
    Ok(checks::all().filter(|check| wanted.contains(&check.requirement.id)).collect())
}
