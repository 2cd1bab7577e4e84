//! Exit codes, the flags that choose and judge, and the commands that need no host.

use agentwire_conformance::client;
use agentwire_selftest::front::Front;
use agentwire_spec::openbot::routes::RunRoutine;
use agentwire_spec::{Api, Requirement};
use serde_json::Value;

use super::{Desk, SUITE, careless, ran, with_outcome};

#[tokio::test]
async fn a_failure_is_exit_1_and_its_command_repeats_it() {
    let desk = Desk::with(careless()).await;
    let first = desk.run("run").await.ends(1, "fail openbot.guard.origin (must)");
    desk.repeat(&first).await.ends(1, "0 passed, 1 failed, 0 warned, 0 skipped");
}

#[tokio::test]
async fn a_warning_fails_only_a_strict_run_and_so_does_its_command() {
    let desk = Desk::with(careless()).await;
    desk.run("run --only no-store").await.ends(0, "warn openbot.http.no-store (should)");
    let strict = desk.run("run --only no-store --strict").await.ends(1, "fail openbot.http.no-store (should)");
    desk.repeat(&strict).await.ends(1, "fail openbot.http.no-store (should)");
}

#[tokio::test]
async fn a_skip_says_what_it_needs_and_can_be_forbidden() {
    let desk = Desk::with(Front::faithful()).await;
    desk.run("run").await.ends(0, "skip  needs --tasks\n      winclaw.request.defaults  ");
    desk.run("run --verbose").await.ends(0, "pass  openbot.files.url\n");
    desk.run("run --only 'openbot.files.*' --no-skips").await.ends(1, "allows no skip, and it needs --spawn CMD.");
    desk.run("run --only openbot.files.url --no-skips").await.ends(0, "1 passed");
    desk.run("run --only openbot.files.private").await.ends(0, "in part");
    desk.run("run --only openbot.files.private --no-skips").await.ends(1, "a part of it needs --spawn CMD.");
    desk.run("run --only openbot.retry").await.ends(2, "nothing ran");
}

#[tokio::test]
async fn only_takes_ids_parts_and_patterns() {
    let desk = Desk::with(Front::faithful()).await;
    desk.run("run --only openbot.guard.token --only files.url --only '*claw.*.origin' --json r.json")
        .await
        .ends(0, "3 passed");
    let passed = ["openbot.files.url", "openbot.guard.token", "winclaw.guard.origin"];
    assert_eq!(with_outcome(&desk.json("r.json"), "pass"), passed);
    desk.run("run --only guard --only nonsense").await.ends(2, "no requirement matches `nonsense`");
    let mut openbot_alone = desk.command(SUITE);
    openbot_alone.args(["run", "--openbot", "automation", "--only", "winclaw"]);
    ran(&mut openbot_alone).await.ends(2, "does not serve the API that was asked for");
}

#[tokio::test]
async fn a_part_of_the_run_blames_no_more_than_the_whole() {
    // Whether a paused routine runs is seen through its delivery, which a host only should give.
    let front = Front::editing_replies(|call, reply| {
        if call.is::<RunRoutine>() && reply.is_success() {
            reply.edit(|receipt| receipt["deliveryId"] = Value::Null);
        }
    });
    let desk = Desk::with(front).await;
    desk.run("run --disposable --only openbot.run.paused")
        .await
        .ends(0, "needs a host that passes openbot.run.delivery");
}

#[tokio::test]
async fn wrong_usage_and_a_host_that_is_not_there_are_exit_2() {
    let desk = Desk::new();
    desk.run("run").await.ends(2, "--spawn <CMD>");
    desk.run("run --openbot nowhere").await.ends(2, "OpenBot is not running there");
    desk.run("run --winclaw 127.0.0.1").await.ends(2, "is not a URL such as");
    desk.run("run --openbot . --timeout 0").await.ends(2, "more than zero");
    desk.run("run --openbot . --agent Ada --disposable").await.ends(2, "--agent allows only that agent");
    desk.run("run --spawn host --agent Ada").await.ends(2, "--agent allows only that agent");
    desk.run("run --openbot . --cases 0").await.ends(2, "--cases");
    Desk::with(Front::faithful()).await.run("run --agent Nobody").await.ends(2, "has the id or name `Nobody`");
}

#[tokio::test]
async fn a_target_lets_more_run_and_a_wrong_one_is_refused() {
    let desk = Desk::with(Front::faithful()).await;
    let run = async |target: &str| {
        desk.write("target.json", target);
        desk.run("run --only openbot.guard.local-scripts --target target.json").await
    };
    run("{}").await.ends(2, "nothing ran");
    run("\u{feff}{\r\n  \"offAgent\": \"agent-off\"\r\n}\r\n").await.ends(0, "1 passed");
    run(r#"{"ofAgent": "agent-off"}"#).await.ends(2, "unknown field `ofAgent`");
    run(r#"{"unplayableSteps": ["wait"]}"#).await.ends(2, "`unplayableSteps` has `wait`");
    run(r#"{"hourlyLimit": 0}"#).await.ends(2, "at least 1");
}

#[tokio::test]
async fn list_and_explain_need_no_host() {
    let desk = Desk::new();
    assert_eq!(
        desk.run("list").await.ends(0, "openbot.guard.origin").stdout.lines().count(),
        Requirement::all().count()
    );
    let listed: Value = serde_json::from_str(&desk.run("list --json guard.origin").await.stdout).unwrap();
    assert_eq!(
        [&listed[0]["level"], &listed[1]["level"], &listed[2]],
        [&"must".into(), &"should".into(), &Value::Null]
    );
    desk.run("list nonsense").await.ends(2, "no requirement matches");
    desk.run("explain openbot.retry.restart").await.ends(0, "a key is kept (stop) (needs --spawn CMD)");
    let explained = desk.run("explain openbot.guard.before-token").await.ends(0, "the section on security");
    explained.ends(0, "depends on openbot.guard.origin, openbot.guard.host");
    desk.run("explain openbot.guard.orign").await.ends(2, "the nearest is `openbot.guard.origin`");
}

#[tokio::test]
async fn list_and_explain_know_the_scenarios_for_clients_as_the_manual_does() {
    let (desk, manual) = (Desk::new(), include_str!("../../../../../docs/client-conformance.md"));
    let listed: Vec<Value> = serde_json::from_str(&desk.run("list --json client").await.stdout).unwrap();
    assert_eq!(listed.len(), Api::ALL.into_iter().flat_map(client::ids).count());
    for scenario in &listed {
        let [id, level, sentence] = ["id", "level", "sentence"].map(|field| scenario[field].as_str().unwrap());
        assert!(manual.contains(&format!("| `{}` | {level} | {sentence} |", id.rsplit('.').next().unwrap())), "{id}");
    }
    let mixed = desk.run("list 'winclaw.*' openbot.client.token").await.stdout;
    assert_eq!(mixed.matches(".client.").count(), 1, "{mixed}");
    desk.run("explain winclaw.client.crlf").await.ends(0, "It is a must").ends(0, "`client --winclaw -- COMMAND`");
    desk.run("explain openbot.client.tokn").await.ends(2, "the nearest is `openbot.client.token`");
}
