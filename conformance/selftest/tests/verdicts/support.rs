use std::time::Duration;

use agentwire::World;
use agentwire_conformance::report::Outcome;
use agentwire_conformance::{Launcher, Options, Report, Subject, run};
use agentwire_selftest::front::Front;
use agentwire_spec::Api;
use agentwire_spec::control::ReadyLine;

/// No reply takes this long, however busy the machine.
pub const PATIENT: Duration = Duration::from_secs(30);

/// The options for a scripted host.
pub fn scripted() -> Options {
    Options {
        scripted: true,
        timeout: PATIENT,
        silence: Duration::from_millis(50),
        cases: 8.try_into().unwrap(),
        ..Options::default()
    }
}

pub fn only(api: Api, front: Front) -> Front {
    Front { apis: vec![api], ..front }
}

pub fn world(toml: &str) -> World {
    World::parse("world.toml", toml).unwrap()
}

/// The report on hosts that the suite launches.
pub async fn launched(front: Front, options: Options) -> Report {
    run(Subject::launched(front), options).await.unwrap()
}

/// The report on a host that is running already, and has no control API or target for the suite.
pub async fn running(front: Front, options: Options) -> Report {
    let folder = tempfile::tempdir().unwrap();
    let host = front.launch(folder.path(), PATIENT).await.unwrap();
    run(Subject::running(ReadyLine { control: None, target: None, ..host.ready().clone() }), options).await.unwrap()
}

#[track_caller]
pub fn assert_outcome(report: &Report, outcome: Outcome, expected: &[&str]) {
    assert_eq!(report.with_outcome(outcome), expected, "what has the outcome {outcome} in\n{report}");
}
