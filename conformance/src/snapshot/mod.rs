//! Transcripts of fixed scenarios, which read the same on each run. They show what a host does, and judge nothing.
//!
//! A scenario is run like a check, so it has the same permission steps, agents and deadlines.

mod names;
mod render;
mod scenarios;
mod tape;

use std::collections::BTreeMap;

use agentwire_spec::Api;
pub(crate) use tape::Tapes;

use crate::runner::{self, Check, Obstacle, selects_id};
use crate::{Options, RunError, Subject};

/// What came of the scenarios, each under its name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Snapshots {
    /// The transcript of each that was played. One that the host broke off ends with the reason.
    pub transcripts: BTreeMap<String, String>,
    /// What each of the others would need.
    pub skipped: BTreeMap<String, String>,
}

/// Plays the scenarios on a host. [`Options::only`] picks them by name.
///
/// Like that of [`run`](crate::run), the future is not `Send`.
pub async fn snapshot(subject: Subject, options: Options) -> Result<Snapshots, RunError> {
    let only = options.only.clone();
    let is_name = |pattern: &str| scenarios::all().any(|scenario| name(scenario) == pattern);
    let picks = |patterns: &[String], scenario: &Check| selects_id(patterns, &name(scenario), is_name);
    if let Some([pattern]) = only.chunks(1).find(|pattern| !scenarios::all().any(|it| picks(pattern, it))) {
        return Err(RunError::Usage(format!("no scenario matches `{pattern}`")));
    }
    let is_wanted = |scenario: &Check| picks(&only, scenario);
    let is_baseline = |scenario: &Check| scenario.is(scenarios::baseline(api(scenario)));
    let needed = scenarios::all().filter(|scenario| is_wanted(scenario) || is_baseline(scenario));
    let (run, played) = runner::perform(subject, options, needed.collect()).await?;

    let mut snapshots = Snapshots::default();
    for scenario in played.into_iter().filter(|scenario| is_wanted(scenario)) {
        let stop = match run.ledger.borrow().obstacle(scenario) {
            Some(Obstacle::Needs(needs)) => {
                snapshots.skipped.insert(name(scenario), needs);
                continue;
            }
            Some(Obstacle::Miss(miss)) => Some(miss),
            None => None,
        };
        let baseline = (!is_baseline(scenario)).then(|| run.tapes.of(scenarios::baseline(api(scenario))));
        let transcript = render::transcript(&run.tapes.of(scenario), baseline.as_ref(), stop.as_deref());
        snapshots.transcripts.insert(name(scenario), run.host.secrets.mask(&transcript));
    }
    Ok(snapshots)
}

fn api(scenario: &Check) -> Api {
    scenario.requirement.api()
}

fn name(scenario: &Check) -> String {
    format!("{}.{}", api(scenario).slug(), scenario.name.replace('_', "-"))
}
