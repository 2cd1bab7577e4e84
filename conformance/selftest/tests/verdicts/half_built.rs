//! Hosts that lack routes, and servers that are no host at all.

use agentwire::World;
use agentwire_conformance::report::{Baseline, Outcome};
use agentwire_conformance::{Launcher, Options, Report, RunError, Subject, run};
use agentwire_selftest::front::{Call, Front, Port, Reply};
use agentwire_spec::control::ReadyLine;
use agentwire_spec::openbot::routes::*;
use agentwire_spec::{Api, Requirement, Route, RouteInfo};
use serde_json::json;

use crate::support::{PATIENT, assert_outcome, launched, only, running, scripted};

/// The routes that a host can do without. Without the first route of an API nothing else can be tried.
fn optional_routes(api: Api) -> impl Iterator<Item = &'static RouteInfo> {
    api.routes()[1..].iter().copied()
}

/// The routes that [`first_steps`] lacks.
fn later_routes() -> Vec<&'static RouteInfo> {
    optional_routes(Api::OpenBot).filter(|route| ![SendMessage::INFO, ReadDelivery::INFO].contains(route)).collect()
}

/// What [`first_steps`] fails, in the order of a report: the promises of the routes that it lacks, and `others`.
fn promises_and(others: &[&str]) -> Vec<&'static str> {
    let fails = |it: &Requirement| others.contains(&it.id) || later_routes().iter().any(|route| route.promise == *it);
    Requirement::all().filter(fails).map(|requirement| requirement.id).collect()
}

/// Two agents, and routes for the list, messages and deliveries. It has no limit, and `edit` has each request first.
fn first_steps(edit: fn(Call) -> Call) -> Front {
    let front = Front {
        world: World::demo(),
        hourly_limit: Some(100_000),
        announce: |ready| (ready.control, ready.target) = (None, None),
        ..Front::serving(move |call| async move { edit(call.without("origin")).forward().await })
    };
    only(Api::OpenBot, front).lacking(&later_routes())
}

fn disposable() -> Options {
    Options { disposable: true, scripted: false, ..scripted() }
}

fn outcome(report: &Report, id: &str) -> Outcome {
    report.results.iter().find(|verdict| verdict.requirement == id).unwrap().outcome
}

#[tokio::test]
async fn a_missing_route_is_one_failure_under_its_own_name() {
    for route in Api::ALL.into_iter().flat_map(optional_routes) {
        let requirement = route.promise.id;
        let options = Options { cases: 2.try_into().unwrap(), ..scripted() };
        let report = launched(only(route.api, Front::faithful()).lacking(&[route]), options).await;
        assert_outcome(&report, Outcome::Fail, &[requirement]);
        assert_outcome(&report, Outcome::Warn, &[]);
        assert!(
            report.baseline().contains(&format!("fail {requirement} the-route-exists {}\n", route.name)),
            "{report}"
        );
    }
}

#[tokio::test]
async fn the_routes_that_exist_are_judged_and_nothing_passes_that_the_host_lacks() {
    let as_it_runs = running(first_steps(|call| call), disposable()).await;
    assert_outcome(&as_it_runs, Outcome::Fail, &promises_and(&["openbot.guard.origin"]));
    // Only fresh hosts have an agent left to use up.
    let afresh = launched(first_steps(|call| call), scripted()).await;
    assert_outcome(&afresh, Outcome::Fail, &promises_and(&["openbot.guard.origin", "openbot.limit.hourly"]));

    for report in [as_it_runs, afresh] {
        let mut lacked = vec!["openbot.limit", "openbot.wait"];
        lacked.extend(later_routes().iter().map(|route| route.promise.section()));
        let is_lacked = |id: &&str| lacked.contains(&id.rsplit_once('.').unwrap().0);
        assert_eq!(report.with_outcome(Outcome::Pass).into_iter().find(is_lacked), None, "{report}");
        for kept in ["openbot.guard.token", "openbot.guard.host", "openbot.body.size", "openbot.retry.same-receipt"] {
            assert_eq!(outcome(&report, kept), Outcome::Pass, "{kept} in\n{report}");
        }
    }
}

#[tokio::test]
async fn without_permission_a_404_that_any_path_gets_proves_nothing() {
    let report = running(first_steps(|call| call), Options { timeout: PATIENT, ..Options::default() }).await;
    assert_eq!(outcome(&report, "openbot.settings.reply"), Outcome::Fail, "{report}");
    for unseen in ["openbot.run.receipt", "openbot.run.unknown-routine"] {
        assert_eq!(outcome(&report, unseen), Outcome::Skip, "{report}");
    }
}

#[tokio::test]
async fn its_baseline_is_the_same_however_the_replies_are_timed() {
    let mut baselines = Vec::new();
    for seed in 0..4 {
        let random = std::sync::Mutex::new(fastrand::Rng::with_seed(seed));
        let jitter = Front::serving(move |call| {
            let pause = std::time::Duration::from_millis(random.lock().unwrap().u64(0..=2 * seed));
            async move { (tokio::time::sleep(pause).await, call.forward().await).1 }
        });
        baselines.push(running(first_steps(|call| call).over(jitter.serve), disposable()).await.baseline());
    }
    baselines.dedup();
    assert_eq!(baselines.len(), 1, "{baselines:#?}");
}

#[tokio::test]
async fn a_known_failure_hides_no_worse_one() {
    let open_list = |call: Call| if call.is::<ListAgents>() { call.with_token() } else { call };
    let known: Baseline = running(first_steps(open_list), disposable()).await.baseline().parse().unwrap();
    let judged = async |edit| {
        let mut report = running(first_steps(edit), disposable()).await;
        report.compare_with(&known);
        let failures = report.results.into_iter().filter(|verdict| verdict.fails_the_run());
        failures
            .map(|verdict| format!("{}: {}", verdict.requirement, verdict.objection.unwrap_or_default()))
            .collect::<Vec<_>>()
    };
    assert_eq!(judged(open_list).await, [""; 0]);
    let worse = judged(|call| call.with_token()).await;
    let objection = "openbot.guard.token: It fails in a new way: no-token-gets-401 SendMessage.";
    assert!(worse.iter().any(|it| it == objection), "{worse:?}");
    let mended = |call: Call| {
        if call.is::<ListAgents>() && !call.header("authorization").is_empty() { call.with_token() } else { call }
    };
    assert!(judged(mended).await[0].contains("It passes `no-token-gets-401 listagents` now"));
}

#[tokio::test]
async fn a_host_whose_every_404_is_alike_has_its_routes_all_the_same() {
    let front = Front::editing_replies(|call, reply| {
        if call.port != Port::Control && matches!(reply.status, 404 | 405) {
            *reply =
                Reply::new(404, &json!({ "error": format!("No {} at {:?}.", call.path, std::time::Instant::now()) }));
        }
    });
    let report = launched(only(Api::OpenBot, front), scripted()).await;
    assert_outcome(&report, Outcome::Fail, &[]);
    assert_outcome(&report, Outcome::Skip, &[]);
}

#[tokio::test]
async fn a_server_that_refuses_everything_is_not_that_api() {
    for (status, tasks) in [400, 401, 403, 404, 405, 500, 501].into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let folder = tempfile::tempdir().unwrap();
        let front = Front::serving(move |_| async move { Reply::refusal(status) });
        let host = front.launch(folder.path(), PATIENT).await.unwrap();
        let ready = ReadyLine { winclaw_url: host.ready().winclaw_url.clone(), ..ReadyLine::default() };
        match run(Subject::running(ready), Options { tasks, timeout: PATIENT, ..Options::default() }).await {
            Err(error @ RunError::Unreachable(_)) => assert!(error.to_string().contains("this is not that API")),
            other => panic!("{status}: {other:?}"),
        }
    }
}
