use std::collections::BTreeSet;
use std::time::Duration;

use agentwire_conformance::client::{self, Options};
use agentwire_conformance::report::{Outcome, Report};
use agentwire_spec::Api;
use futures_util::{StreamExt, stream};

const NAIVE: &str = env!("CARGO_BIN_EXE_naive-client");

/// Each flaw, with exactly the scenarios that it misses.
type Flaws = &'static [(&'static str, &'static [&'static str])];

const WINCLAW_FLAWS: Flaws = &[
    ("none", &[]),
    ("no-media-type", &["answer"]),
    ("latin-1", &["text", "cut-character", "separators", "no-charset", "surrogates"]),
    ("needs-charset", &["no-charset"]),
    ("decodes-each-read", &["cut-character"]),
    ("forgets-partial-lines", &["cut-character", "cut-event", "crlf"]),
    ("one-event-a-read", &["one-read"]),
    ("splits-at-blank-lines", &["crlf", "sample"]),
    ("no-comments", &["comments"]),
    ("no-reasoning", &["tools"]),
    ("short-lines", &["long-line"]),
    ("splits-at-data", &["framing-in-text"]),
    ("unicode-lines", &["separators"]),
    ("strict-json", &["surrogates"]),
    ("closed-kinds", &["unknown"]),
    ("error-is-answer", &["error"]),
    ("one-error-field", &["error-text"]),
    ("end-is-success", &["unfinished"]),
    ("drops-partial-text", &["unfinished-text"]),
    ("posts-again", &["no-repost"]),
    ("ignores-status", &["refusal", "refusal-text"]),
    ("keeps-slashes", &["base-url"]),
    ("uses-proxy", &["proxy"]),
];

const OPENBOT_FLAWS: Flaws = &[
    ("none", &[]),
    ("no-key", &["answer"]),
    ("no-starting", &["states"]),
    ("needs-an-answer", &["no-answer"]),
    ("any-end-is-success", &["failed", "interrupted", "cancelled", "unknown-delivery"]),
    ("ignores-status", &["refusal", "refusal-text"]),
    ("latin-1", &["text"]),
    ("closed-fields", &["unknown"]),
    ("fixed-key", &["new-key"]),
    ("resends-under-new-key", &["same-key"]),
    ("reads-files-once", &["restart"]),
    ("hides-dead-host", &["not-running"]),
    ("unquoted-path", &["folder"]),
    ("prints-token", &["token"]),
    ("follows-redirects", &["redirect"]),
    ("uses-proxy", &["proxy"]),
];

fn options(only: &[&str]) -> Options {
    let only = only.iter().map(|&pattern| pattern.into()).collect();
    Options { only, timeout: Duration::from_secs(60), silence: Duration::from_millis(50), strict: false }
}

async fn run(api: Api, command: &[&str], options: Options) -> Report {
    client::run(api, &command.iter().map(|&word| word.into()).collect::<Vec<_>>(), options).await.unwrap()
}

fn name(id: &str) -> &str {
    id.rsplit('.').next().unwrap()
}

fn missed(report: &Report) -> BTreeSet<&str> {
    [Outcome::Fail, Outcome::Warn].into_iter().flat_map(|outcome| report.with_outcome(outcome)).map(name).collect()
}

fn assert_all_pass(api: Api, report: &Report) {
    assert_eq!(report.with_outcome(Outcome::Pass), client::ids(api).collect::<Vec<_>>(), "{report}");
}

async fn assert_misses(api: Api, flaws: Flaws) {
    let check = async |&(flaw, expected): &(&str, &[&str])| {
        // How many reads a mebibyte or the rest of a stream takes is the system's affair, so these flaws are spared them.
        let is_spared = |id: &&str| {
            matches!((flaw, name(id)), ("forgets-partial-lines", "long-line") | ("one-event-a-read", "silence"))
        };
        let only: Vec<_> = client::ids(api).filter(|id| !is_spared(id)).collect();
        let report = run(api, &[NAIVE, api.slug(), flaw], options(&only)).await;
        assert_eq!(missed(&report), expected.iter().copied().collect(), "{flaw}: {report}");
        if flaw == "none" {
            assert_all_pass(api, &report);
        }
    };
    stream::iter(flaws).for_each_concurrent(8, check).await;
}

#[tokio::test]
async fn openbot_cli_passes() {
    for form in [&[][..], &["--json"]] {
        let command = [&[env!("CARGO_BIN_EXE_selftest-openbot-cli"), "run", "Ada", "hello", "--wait"], form].concat();
        assert_all_pass(Api::OpenBot, &run(Api::OpenBot, &command, options(&[])).await);
    }
}

#[tokio::test]
async fn agent_cron_passes() {
    let home = tempfile::tempdir().unwrap();
    let mut add = tokio::process::Command::new(env!("CARGO_BIN_EXE_selftest-agent-cron"));
    add.args(["job", "add", "--name", "a", "--cron", "@daily", "--tz", "UTC", "--prompt", "hello"]);
    assert!(add.env("AGENT_CRON_HOME", home.path()).output().await.unwrap().status.success());
    // Through the command line, which alone can hand the client a variable of its own.
    let mut suite = tokio::process::Command::new(env!("CARGO_BIN_EXE_selftest-conformance"));
    suite.args("client --winclaw --strict --no-skips --silence 50ms --timeout 60s --json - --".split(' '));
    suite.args([env!("CARGO_BIN_EXE_selftest-agent-cron"), "job", "run", "a"]);
    let output = suite.env("AGENT_CRON_HOME", home.path()).output().await.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(report["results"].as_array().unwrap().len(), client::ids(Api::WinClaw).count());
}

#[tokio::test]
async fn flawed_winclaw_clients_miss_exactly_their_scenarios() {
    assert_misses(Api::WinClaw, WINCLAW_FLAWS).await;
}

#[tokio::test]
async fn flawed_openbot_clients_miss_exactly_their_scenarios() {
    assert_misses(Api::OpenBot, OPENBOT_FLAWS).await;
}

#[test]
fn every_scenario_catches_a_flaw() {
    for (api, flaws) in [(Api::WinClaw, WINCLAW_FLAWS), (Api::OpenBot, OPENBOT_FLAWS)] {
        for name in client::ids(api).map(name) {
            // The flaw for `silence` needs a longer one than the others, so it has a test of its own.
            assert!(name == "silence" || flaws.iter().any(|(_, missed)| missed.contains(&name)), "{name}");
        }
    }
}

#[tokio::test]
async fn a_read_timeout_misses_the_silence() {
    let options = Options { silence: Duration::from_secs(3600), strict: true, ..options(&["silence"]) };
    let report = run(Api::WinClaw, &[NAIVE, "winclaw", "read-timeout"], options).await;
    assert_eq!(report.with_outcome(Outcome::Fail), ["winclaw.client.silence"], "{report}");
}

#[tokio::test]
async fn a_client_that_never_ends_is_killed_and_fails() {
    let options = Options { timeout: Duration::from_secs(5), ..options(&["cancelled"]) };
    let report = run(Api::OpenBot, &[NAIVE, "openbot", "waits-forever"], options).await;
    assert!(report.results[1].findings[0].found.contains("still running"), "{report}");
}

#[tokio::test]
async fn giving_up_on_a_lost_reply_is_neither_pass_nor_fail() {
    let report = run(Api::OpenBot, &[NAIVE, "openbot", "never-resends"], options(&["same-key"])).await;
    assert_eq!(report.with_outcome(Outcome::Skip), ["openbot.client.same-key"], "{report}");
}

#[tokio::test]
async fn a_client_that_cannot_work_passes_nothing() {
    let report = run(Api::OpenBot, &[NAIVE, "openbot", "no-key"], options(&[])).await;
    assert!(report.with_outcome(Outcome::Pass).is_empty(), "{report}");
    let command = [env!("CARGO_BIN_EXE_selftest-openbot-cli").into(), "--version".into()];
    let error = client::run(Api::OpenBot, &command, options(&[])).await.unwrap_err();
    assert!(error.to_string().contains("sent no request"), "{error}");
}

#[tokio::test]
async fn no_report_holds_the_token() {
    let report = run(Api::OpenBot, &[NAIVE, "openbot", "prints-token"], options(&["token"])).await.json();
    assert!(report.contains("refused with the token <token>") && report.contains("Bearer <token>"), "{report}");
}
