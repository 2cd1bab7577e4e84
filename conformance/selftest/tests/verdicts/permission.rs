//! What the suite does to a host in real use, as seen from the host.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use agentwire::World;
use agentwire_conformance::report::Outcome;
use agentwire_conformance::{Options, Report};
use agentwire_selftest::front::{Call, Front, Reply};
use agentwire_spec::JSON;
use agentwire_spec::openbot::routes::SendMessage;
use agentwire_spec::winclaw::routes::{CancelTask, StreamTask};

use crate::support::{PATIENT, assert_outcome, running};

const A_FEW: usize = 10;

/// Runs the suite on the demo world, with each request passed through `edit`, and gives those that had an effect.
async fn effects(options: Options, edit: fn(Call) -> Call) -> (Report, Vec<Call>) {
    let effects = Arc::new(Mutex::new(Vec::new()));
    let log = effects.clone();
    let front = Front::serving(move |call| {
        let log = log.clone();
        async move {
            let reply = edit(call.clone()).forward().await;
            if call.method == "POST" && reply.is_success() && !call.is::<CancelTask>() {
                log.lock().unwrap().push(call);
            }
            reply
        }
    });
    let report = running(Front { world: World::demo(), ..front }, Options { timeout: PATIENT, ..options }).await;
    (report, std::mem::take(&mut effects.lock().unwrap()))
}

fn paths(calls: &[Call]) -> Vec<&str> {
    calls.iter().map(|call| call.path.as_str()).collect()
}

fn is_harmless(text: &serde_json::Value) -> bool {
    text.as_str().is_some_and(|text| text.contains("Use no tools."))
}

#[tokio::test]
async fn without_permission_nothing_has_an_effect() {
    let (report, effects) = effects(Options { scripted: true, ..Options::default() }, |call| call).await;
    assert_eq!(paths(&effects), [""; 0]);
    assert!(report.is_success() && report.with_outcome(Outcome::Pass).len() >= 30, "{report}");
}

#[tokio::test]
async fn nor_on_a_host_that_has_no_guard_and_takes_any_body_for_json() {
    let unguarded = |call: Call| {
        let call = call.without("origin").with_header("host", &call.state.authority(call.port)).with_token();
        let call = call.with_header("content-type", JSON);
        if call.json().is_object() { call.with_json(&call.json()) } else { call.with_json(&serde_json::json!({})) }
    };
    let (report, effects) = effects(Options::default(), unguarded).await;
    assert_eq!(paths(&effects), [""; 0]);
    assert!(report.with_outcome(Outcome::Fail).contains(&"openbot.guard.token"), "{report}");
}

#[tokio::test]
async fn a_named_agent_gets_a_few_harmless_messages() {
    let (report, effects) = effects(Options { agents: vec!["ada".into()], ..Options::default() }, |call| call).await;
    assert_outcome(&report, Outcome::Fail, &[]);
    assert!((1..=A_FEW).contains(&effects.len()), "{:?}", paths(&effects));
    for call in effects {
        assert!(
            call.is::<SendMessage>() && call.id(0) == "agent-1" && is_harmless(&call.json()["text"]),
            "{}",
            call.path
        );
    }
}

#[tokio::test]
async fn tasks_are_few_and_harmless() {
    let (report, effects) = effects(Options { tasks: true, ..Options::default() }, |call| call).await;
    assert_outcome(&report, Outcome::Fail, &[]);
    assert!((1..=A_FEW).contains(&effects.len()), "{:?}", paths(&effects));
    assert!(effects.iter().all(|call| call.is::<StreamTask>() && is_harmless(&call.json()["prompt"])));
}

#[tokio::test]
async fn a_limit_that_its_owner_has_spent_is_a_skip() {
    let front = Front::serving(async |call| match call.is::<SendMessage>() && call.json()["text"].is_string() {
        true => Reply::refusal(429),
        false => call.forward().await,
    });
    let report =
        running(front, Options { agents: vec!["agent-1".into()], timeout: PATIENT, ..Options::default() }).await;
    assert_outcome(&report, Outcome::Fail, &[]);
    assert!(report.with_outcome(Outcome::Skip).contains(&"openbot.message.receipt"), "{report}");
}

#[tokio::test]
async fn more_permission_never_shows_less() {
    let passes = async |agents: &[&str], tasks, scripted, disposable| {
        let agents = agents.iter().map(|&name| name.into()).collect();
        let options = Options { agents, tasks, scripted, disposable, ..crate::support::scripted() };
        let report = running(Front { world: World::demo(), ..Front::faithful() }, options).await;
        assert_outcome(&report, Outcome::Fail, &[]);
        BTreeSet::from_iter(report.with_outcome(Outcome::Pass).into_iter().map(String::from))
    };
    let mut runs = Vec::new();
    for scripted in [false, true] {
        runs.push([
            passes(&[], false, scripted, false).await,
            passes(&["Ada"], true, scripted, false).await,
            passes(&["Ada", "Grace"], true, scripted, false).await,
            passes(&[], false, scripted, true).await,
        ]);
    }
    let with_more_flags = runs.iter().flat_map(|steps| steps.iter().zip(&steps[1..]));
    for (less, more) in with_more_flags.chain(runs[0].iter().zip(&runs[1])) {
        assert_eq!(Vec::from_iter(less.difference(more)), [""; 0]);
    }
    assert!(runs[0][1].len() < runs[1][1].len() && runs[1][2].len() < runs[1][3].len());
}

#[tokio::test]
async fn a_task_that_no_script_holds_is_not_raced_with_a_cancel() {
    let options = Options { tasks: true, only: vec!["winclaw.cancel.reply".into()], ..Options::default() };
    let (report, effects) = effects(options, |call| call).await;
    assert_outcome(&report, Outcome::Skip, &["winclaw.cancel.reply"]);
    assert_eq!(paths(&effects), [""; 0]);
}
