//! Tests a client: runs a command against mock hosts, once for each scenario.
//!
//! The command finds its host through the vendor's environment variable. It sends one piece of work, prints the answer
//! on standard output, and exits with 0 only if the work succeeded.

mod openbot;
mod played;
mod scenario;
mod stage;
mod trial;
mod winclaw;

use std::time::{Duration, Instant};

use agentwire_spec::{Api, Level};
use anyhow::{Result, anyhow, bail};
use scenario::Miss;
pub(crate) use scenario::Scenario;
use trial::Trial;

use crate::pattern::pick;
use crate::report::{Finding, Outcome, Report, Verdict, visible};

/// The timeout is raised to this many times the duration of the first scenario, for clients that start or poll slowly.
const SLOWNESS: u32 = 4;

/// The options of a run on a client.
#[derive(Clone, Debug)]
pub struct Options {
    /// The scenarios to play, each as an id, a part of one, or a pattern with `*`. An empty list means all.
    pub only: Vec<String>,
    /// Whether a missed `should` is a failure.
    pub strict: bool,
    /// How long the command may take in one scenario, in addition to the time that the host makes it wait.
    pub timeout: Duration,
    /// How long a stream sends nothing in the `silence` scenario.
    pub silence: Duration,
}

impl Default for Options {
    fn default() -> Self {
        // The silence is longer than five seconds, which is the shortest common default timeout.
        Self {
            only: Vec::new(),
            strict: false,
            timeout: crate::runner::Options::default().timeout,
            silence: Duration::from_secs(6),
        }
    }
}

pub(crate) fn scenarios(api: Api) -> &'static [Scenario] {
    match api {
        Api::OpenBot => openbot::SCENARIOS,
        Api::WinClaw => winclaw::SCENARIOS,
    }
}

/// The ids of an API's scenarios.
pub fn ids(api: Api) -> impl Iterator<Item = &'static str> {
    scenarios(api).iter().map(|scenario| scenario.id)
}

/// Plays the scenarios of `api` on `command`, a program and its arguments.
///
/// They run one after another, since a client may keep state. The first is the simplest, and always runs. Without it, a
/// client that never works would pass every scenario that expects a failure.
pub async fn run(api: Api, command: &[String], mut options: Options) -> Result<Report> {
    let start = Instant::now();
    let wanted = pick(&Vec::from_iter(ids(api)), &options.only)
        .map_err(|pattern| anyhow!("no scenario matches `{pattern}`; `list {}.client` shows them all", api.slug()))?;
    let (first, rest) = scenarios(api).split_first().expect("each API has scenarios");
    let trial = Trial::new(command, &options);
    let gate = play(first, &trial).await?;
    if gate.outcome == Outcome::Skip {
        let output = visible(&trial.output().unwrap_or_default());
        bail!("the command sent no request to the mock host, which it has to find through {}\n{output}", variable(api));
    }
    let is_open = gate.outcome == Outcome::Pass;
    options.timeout = options.timeout.max(start.elapsed() * SLOWNESS);

    let mut results = vec![gate];
    for scenario in rest.iter().filter(|scenario| wanted.contains(&scenario.id)) {
        results.push(match is_open {
            true => play(scenario, &Trial::new(command, &options)).await?,
            false => {
                Verdict { untried: vec![format!("needs a client that passes {}", first.id)], ..scenario.untried() }
            }
        });
    }
    Ok(Report::new(&[api], results, start.elapsed(), None))
}

async fn play(scenario: &Scenario, trial: &Trial<'_>) -> Result<Verdict> {
    let untried = scenario.untried();
    let check = scenario.title();
    Ok(match (scenario.play)(trial).await {
        Ok(()) => Verdict { outcome: Outcome::Pass, passed: vec![check], sample: trial.evidence().pop(), ..untried },
        Err(Miss::Broken { expected, found }) => {
            let outcome =
                if scenario.level == Level::Must || trial.options.strict { Outcome::Fail } else { Outcome::Warn };
            let (exchanges, detail, only) = (trial.evidence(), trial.output(), vec![scenario.id.to_owned()]);
            let finding = Finding { check, expected, found, exchanges, detail, only, ..Finding::default() };
            Verdict { outcome, findings: vec![finding], ..untried }
        }
        Err(Miss::Untried(needs)) => Verdict { untried: vec![needs.to_owned()], ..untried },
        Err(Miss::Unusable(error)) => return Err(error),
    })
}

fn variable(api: Api) -> &'static str {
    match api {
        Api::OpenBot => agentwire_spec::openbot::AUTOMATION_DIR_VARIABLE,
        Api::WinClaw => agentwire_spec::winclaw::BASE_URL_VARIABLE,
    }
}
