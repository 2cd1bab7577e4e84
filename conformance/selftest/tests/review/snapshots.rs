//! The reference's transcripts. `cargo insta test --review` shows how they have changed.

use std::collections::BTreeSet;
use std::panic::catch_unwind;
use std::time::Duration;

use agentwire::{Host, World};
use agentwire_conformance::{Options, Snapshots, Subject, snapshot};
use agentwire_selftest::Reference;
use agentwire_spec::control::Action;
use agentwire_spec::winclaw::EVENTS;
use agentwire_spec::{Api, RouteInfo};

const ACCEPTED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/snapshots");

fn patient() -> Options {
    Options { timeout: Duration::from_secs(30), ..Options::default() }
}

async fn of_the_reference(only: &[&str]) -> Snapshots {
    let options = Options { scripted: true, only: only.iter().map(ToString::to_string).collect(), ..patient() };
    snapshot(Subject::launched(Reference(World::conformance())), options).await.unwrap()
}

#[tokio::test]
async fn the_reference_does_what_was_accepted() {
    let Snapshots { transcripts, skipped } = of_the_reference(&[]).await;
    assert!(skipped.is_empty(), "{skipped:?}");

    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(ACCEPTED);
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    let _bound = settings.bind_to_scope();
    // insta panics at the first difference, and a review needs them all.
    let differs = |name: &&String| catch_unwind(|| insta::assert_snapshot!(name.as_str(), transcripts[*name])).is_err();
    let changed: Vec<_> = transcripts.keys().filter(differs).collect();
    assert!(changed.is_empty(), "run `cargo insta review`: {changed:?}");

    for file in std::fs::read_dir(ACCEPTED).unwrap().map(|entry| entry.unwrap().file_name()) {
        let is_stale = file.to_string_lossy().strip_suffix(".snap").is_some_and(|name| !transcripts.contains_key(name));
        assert!(!is_stale, "no scenario writes {file:?}");
    }
}

/// Whether a transcript's line is a request to `route`.
fn is_request(line: &str, route: &RouteInfo) -> bool {
    let pattern = format!("> {} {}", route.method, route.path);
    let fits = |(pattern, segment): (&str, &str)| pattern == segment || pattern.starts_with('{');
    pattern.split('/').count() == line.split('/').count() && pattern.split('/').zip(line.split('/')).all(fits)
}

#[tokio::test]
async fn every_status_of_every_route_and_every_event_is_shown() {
    let all: String = of_the_reference(&[]).await.transcripts.into_values().map(|text| text + "\n").collect();
    assert!(!all.contains("(stopped:"), "{all}");
    for route in Api::ALL.into_iter().flat_map(Api::routes) {
        let exchanges =
            all.split("\n\n").filter(|text| text.lines().next().is_some_and(|line| is_request(line, route)));
        let shown: BTreeSet<u16> = exchanges.filter_map(|text| text.split_once("\n< ")?.1[..3].parse().ok()).collect();
        let listed = route.refusals.iter().map(|(status, _)| *status).chain([route.success.as_u16()]).collect();
        let missing = &listed - &shown;
        assert!(missing.is_empty(), "no scenario shows {missing:?} of {}", route.name);
    }
    for event in EVENTS {
        assert!(all.contains(&format!(r#"data: {{"type":"{}""#, event.name)), "no scenario shows `{}`", event.name);
    }
}

#[tokio::test]
async fn a_transcript_does_not_depend_on_which_others_are_played() {
    let all = of_the_reference(&[]).await.transcripts;
    for name in ["openbot.queue", "openbot.woken-wait", "openbot.hourly-limit", "winclaw.conversation"] {
        assert_eq!(Vec::from_iter(of_the_reference(&[name]).await.transcripts.into_values()), [all[name].as_str()]);
    }
}

#[tokio::test]
async fn without_permission_nothing_runs() {
    let folder = tempfile::tempdir().unwrap();
    let host = Host::start(agentwire::Options::new(folder.path())).await.unwrap();
    let played = snapshot(Subject::running(host.ready()), patient()).await.unwrap();

    assert!(played.transcripts.contains_key("openbot.no-token"), "{played:?}");
    assert_eq!(played.skipped["openbot.message"], "needs --agent NAME");
    assert_eq!(played.skipped["winclaw.task"], "needs --tasks");
    for agent in ["agent-1", "agent-2"] {
        let history = host.perform(Action::AgentHistory { agent: agent.into() }).await.unwrap();
        assert_eq!(history["messages"].as_array().map(Vec::len), Some(0), "{history}");
    }
    assert_eq!(host.perform(Action::Conversations).await.unwrap().as_array().map(Vec::len), Some(0));
}
