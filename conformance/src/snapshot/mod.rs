//! Transcripts of fixed scenarios, which are identical on each run. They show what a host does, without judging it.
//!
//! A scenario is run like a check, so it has the same permission levels, agents and timeouts.

mod names;
mod recording;
mod render;
mod scenarios;

use std::collections::BTreeMap;

use agentwire_spec::Api;
use recording::Recordings;

use crate::drive;
use crate::host::Subject;
use crate::pattern::pick;
use crate::runner::{self, Check, Obstacle, Options, RunError, Suite};

/// The results of the scenarios, by name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Snapshots {
    /// The transcript of each scenario that was played. If the host made it stop early, it ends with the reason.
    pub transcripts: BTreeMap<String, String>,
    /// The reason why each other scenario was skipped.
    pub skipped: BTreeMap<String, String>,
}

/// Plays the scenarios on a host. [`Options::only`] selects them by name.
///
/// As with [`run`](crate::run), the future is not `Send`.
pub async fn snapshot(subject: Subject, options: Options) -> Result<Snapshots, RunError> {
    let names: Vec<String> = scenarios::all().map(name).collect();
    let wanted = pick(&Vec::from_iter(names.iter().map(String::as_str)), &options.only)
        .map_err(|pattern| RunError::Usage(format!("no scenario matches `{pattern}`")))?;
    let is_wanted = |scenario: &Check| wanted.contains(&name(scenario).as_str());
    let is_baseline = |scenario: &Check| scenario.is(scenarios::baseline(api(scenario)));
    let needed = scenarios::all().filter(|scenario| is_wanted(scenario) || is_baseline(scenario));
    let suite = Suite {
        checks: scenarios::all().collect(),
        list_agents: |cx| Box::pin(drive::usable_agents(cx)),
        // Do not look for missing routes, because a snapshot should also show how the host replies on those.
        survey: |_| Box::pin(async { Ok(()) }),
    };
    let (run, played) = runner::perform(subject, options, suite, needed.collect()).await?;

    let recordings = run.notes.get::<Recordings>();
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
        let baseline = (!is_baseline(scenario)).then(|| recordings.of(scenarios::baseline(api(scenario))));
        let transcript = render::transcript(&recordings.of(scenario), baseline.as_ref(), stop.as_deref());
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
