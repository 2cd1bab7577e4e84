//! Hosts that are as unlike the reference as the specification allows. Each test is one, and none gets a `fail`.

mod framing;
mod ids;
mod offer;
mod refusals;
mod text;
mod timing;

use agentwire_conformance::report::Outcome;
use agentwire_conformance::{Options, Report};
use agentwire_selftest::front::{Call, Front, Port};
use agentwire_spec::Api;

use crate::support::{assert_outcome, launched, only, scripted};

/// A legal host, and all the warnings and skips that it is due.
struct Legal {
    front: Front,
    options: Options,
    warns: &'static [&'static str],
    skips: &'static [&'static str],
}

fn both(front: Front) -> Legal {
    Legal { front, options: scripted(), warns: &[], skips: &[] }
}

fn openbot(front: Front) -> Legal {
    both(only(Api::OpenBot, front))
}

fn winclaw(front: Front) -> Legal {
    both(only(Api::WinClaw, front))
}

impl Legal {
    fn warns(self, warns: &'static [&'static str]) -> Self {
        Self { warns, ..self }
    }

    fn skips(self, skips: &'static [&'static str]) -> Self {
        Self { skips, ..self }
    }

    /// The run has every permission, so nothing may ask for one.
    async fn passes(self) {
        let report = launched(self.front, self.options).await;
        assert_passes(&report, self.warns, self.skips);
        let mut needs = report.results.iter().flat_map(|verdict| &verdict.untried);
        assert_eq!(needs.find(|need| need.contains("--scripted") || need.contains("--disposable")), None, "{report}");
    }
}

fn assert_passes(report: &Report, warns: &[&str], skips: &[&str]) {
    assert_outcome(report, Outcome::Fail, &[]);
    assert_outcome(report, Outcome::Warn, warns);
    // A skip may name a whole section.
    let is_named = |id: &&str| skips.iter().any(|skip| id == skip || id.rsplit_once('.').unwrap().0 == *skip);
    let skips: Vec<&str> = report.results.iter().map(|verdict| verdict.requirement.as_str()).filter(is_named).collect();
    assert_outcome(report, Outcome::Skip, &skips);
}

/// Whether a request to OpenBot is past the guards that have to come first.
fn is_local(call: &Call) -> bool {
    call.port == Port::Of(Api::OpenBot)
        && !call.headers.contains_key("origin")
        && call.header("host") == call.state.authority(call.port)
}

/// The same, with the token too.
fn is_authorised(call: &Call) -> bool {
    is_local(call) && call.header("authorization") == call.with_token().header("authorization")
}
