//! The puppet, behind the reference's real engines.

use std::process::Stdio;
use std::time::Duration;

use agentwire::{Shorthand, World};
use agentwire_conformance::report::Outcome;
use agentwire_conformance::{Options, Report, Subject, run};
use agentwire_selftest::Reference;
use agentwire_spec::control::Target;
use agentwire_spec::requirements::{openbot, winclaw};
use agentwire_spec::{Requirement, script};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

const CONFORMANCE: &str = env!("CARGO_BIN_EXE_selftest-conformance");

async fn first_line(options: &[&str]) -> (Child, String) {
    let mut command = Command::new(CONFORMANCE);
    let mut child = command.arg("puppet").args(options).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let line = BufReader::new(child.stdout.take().unwrap()).lines().next_line().await.unwrap().unwrap();
    (child, line)
}

async fn judge(world: World, target: Option<Target>) -> Report {
    let options = Options { scripted: true, target, timeout: Duration::from_secs(60), ..Options::default() };
    let report = run(Subject::launched(Reference(world)), options).await.unwrap();
    assert!(report.with_outcome(Outcome::Fail).is_empty() && report.with_outcome(Outcome::Warn).is_empty(), "{report}");
    report
}

#[track_caller]
fn assert_among(report: &Report, outcome: Outcome, requirements: &[Requirement]) {
    let results = report.with_outcome(outcome);
    for requirement in requirements {
        assert!(results.contains(&requirement.id), "{}: {report}", requirement.id);
    }
}

#[tokio::test]
async fn the_suite_passes_the_reference_with_the_puppet_as_its_acp_agent() {
    let acp = shell_words::join([CONFORMANCE, "puppet", "--acp"]).parse().ok();
    let report = judge(World::conformance().with(Shorthand { acp, ..Shorthand::default() }).unwrap(), None).await;
    let carried = [openbot::answer::SECRET, openbot::approval::NOT_OPEN, openbot::wait::LIMIT, winclaw::event::TOOL];
    assert_among(&report, Outcome::Pass, &carried);
}

#[tokio::test]
async fn on_the_route_of_a_model_what_it_cannot_carry_is_skipped() {
    let (_puppet, url) = first_line(&["--openai"]).await;
    let target = serde_json::from_str(&first_line(&["--openai", "--print-target"]).await.1).unwrap();
    // The handbook stays scripted, since a model is not asked about what retrieval does not find.
    let config = format!(
        "engine = 'puppet'
        engines.chat.puppet = {{ url = '{url}', key_variable = 'NO_KEY' }}
        knowledge = [{{ id = 'handbook', engine = 'scripted' }}]
        agents = [{{ id = 'a{{n}}', count = 200, local_scripts = true, routines = [{{ id = 'r{{n}}', instruction = 'Go.' }}] }}]"
    );
    let report = judge(World::parse("puppet.toml", &config).unwrap(), Some(target)).await;
    assert_among(&report, Outcome::Pass, &[winclaw::event::REASONING, winclaw::event::ERROR]);
    assert_among(&report, Outcome::Skip, &[winclaw::event::TOOL, openbot::wait::LIMIT]);
}

#[tokio::test]
async fn a_host_that_does_not_stream_gets_one_completion() {
    let (_puppet, url) = first_line(&["--openai"]).await;
    let text = format!(r#"{}[{{"say": "turns: "}}, {{"echo": "turns"}}]"#, script::PREFIX);
    let messages = json!([{ "role": "user", "content": "hi" }, { "role": "user", "content": [{ "text": text }] }]);
    let request = reqwest::Client::builder().no_proxy().build().unwrap().post(url + "/chat/completions");
    let reply: Value = request.json(&json!({ "messages": messages })).send().await.unwrap().json().await.unwrap();
    assert_eq!(reply["choices"][0]["message"]["content"], "turns: 1");
}
