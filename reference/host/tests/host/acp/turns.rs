use agentwire::spec::control::Action;
use agentwire::spec::openbot::routes::{AnswerPrompt, ChangeSettings};
use agentwire::spec::openbot::{Approval, Decision, DeliveryStatus};
use serde_json::{Value, json};
use tempfile::tempdir;

use super::{fake, faked};
use crate::command::serve_with;
use crate::support::*;

#[tokio::test]
async fn a_task_streams_all_of_a_turn_and_an_agent_answers_with_its_last_message() {
    let folder = tempdir().unwrap();
    let (_host, client) = faked(&folder, "", "").await;
    let events = client.whole_task(json!({ "prompt": "work" })).await;
    let expected = json!([
        { "type": "reasoning", "content": "hmm" },
        { "type": "content", "content": "Looking." },
        { "type": "tool_call", "id": "1", "name": "read", "arguments": { "path": "a" } },
        { "type": "tool_result", "id": "1", "name": "read", "output": "A", "is_error": false },
        { "type": "content", "content": "Found" },
        { "type": "content", "content": " late" },
    ]);
    assert_eq!(json!(events[2..events.len() - 1]), expected);
    assert_eq!(client.turn("work").await.answer.unwrap(), "Found late");
    assert_eq!(client.turn("next").await.answer.unwrap(), "next");
}

#[tokio::test]
async fn an_approval_shows_the_whole_call_and_a_decision_holds_once() {
    let folder = tempdir().unwrap();
    let (host, client) = faked(&folder, "", "tasks.allow = ['execute']").await;
    for (decision, picked) in [(Decision::Accept, "allow_once"), (Decision::Decline, "reject_once")] {
        let delivery = client.send("execute", picked).await;
        let Approval { request_id: request, proposal, .. } = client.needed().await.approvals.remove(0);
        assert_eq!((&*proposal.kind, proposal.command.as_deref()), ("command", Some("make")));
        assert_has(&proposal.reason.unwrap(), &["bash", "X=1"]);
        host.perform(Action::Decide { agent: ADA.into(), request, decision }).await.unwrap();
        assert_eq!(client.ended(&delivery).await.answer.unwrap(), picked);
    }
}

#[tokio::test]
async fn a_task_waits_for_the_operator_unless_its_kind_is_allowed() {
    let folder = tempdir().unwrap();
    let (host, client) = faked(&folder, "", "tasks.allow = ['edit']").await;
    assert_eq!(client.result(json!({ "prompt": "edit" })).await.unwrap(), "allow_once");
    let operator = async {
        let listed = async || host.perform(Action::TaskApprovals).await.unwrap().get(0).cloned();
        let approval = eventually(listed).await;
        assert_eq!(approval["command"], "make");
        let request = approval["requestId"].as_str().unwrap().into();
        host.perform(Action::DecideTask { request, decision: Decision::Accept }).await.unwrap();
    };
    assert_eq!(tokio::join!(client.result(json!({ "prompt": "execute" })), operator).0.unwrap(), "allow_once");
}

#[tokio::test]
async fn what_no_operator_decides_is_declined() {
    let folder = tempdir().unwrap();
    let (host, client) = faked(&folder, "", "tasks.decline_after = '1ms'").await;
    assert_eq!(client.result(json!({ "prompt": "execute" })).await.unwrap(), "reject_once");
    assert_eq!(host.perform(Action::TaskApprovals).await.unwrap(), json!([]));
}

#[tokio::test]
async fn a_form_is_a_prompt_whose_answers_get_their_types() {
    let folder = tempdir().unwrap();
    let (_host, client) = faked(&folder, "", "").await;
    let delivery = client.send("form", "1").await;
    let prompt = client.needed().await.prompts.remove(0);
    assert_eq!(prompt.questions[0].options.as_ref().unwrap()[0].label, "Release");
    let answers = json!({ "answers": { "build": ["Release"], "jobs": ["4"], "clean": ["yes"] } });
    client.openbot::<AnswerPrompt>(&[ADA, &prompt.request_id]).json(&answers).send().await.unwrap();
    assert_eq!(client.ended(&delivery).await.answer.unwrap(), r#"{"build":"rel","clean":true,"jobs":4}"#);
}

#[tokio::test]
async fn a_stop_closes_the_approval_and_nothing_of_its_turn_reaches_the_next() {
    let folder = tempdir().unwrap();
    let (host, client) = faked(&folder, "", "").await;
    let (stopped, next) = (client.send("linger", "1").await, client.send("next", "2").await);
    client.needed().await;
    host.perform(Action::StopTurn { agent: ADA.into() }).await.unwrap();
    assert!(client.pending().await.is_empty());
    assert_eq!(client.ended(&stopped).await.status, DeliveryStatus::Interrupted);
    assert_eq!(client.ended(&next).await.answer.unwrap(), "next");
}

#[tokio::test]
async fn a_session_outlasts_a_restart_but_not_a_new_chat() {
    let folder = tempdir().unwrap();
    let (host, client) = faked(&folder, "", "").await;
    let first = client.turn("session").await.answer;
    host.stop().await;
    let (host, client) = faked(&folder, "", "").await;
    assert_eq!(client.turn("session").await.answer, first);
    host.perform(Action::NewChat { agent: ADA.into() }).await.unwrap();
    assert_ne!(client.turn("session").await.answer, first);
}

#[tokio::test]
async fn model_and_effort_reach_the_session() {
    let folder = tempdir().unwrap();
    let (_host, client) = faked(&folder, "", "[[providers]]\nid = 'acme'\nmodels = [{ id = 'big' }]").await;
    client.openbot::<ChangeSettings>(&[ADA]).json(&json!({ "reasoningEffort": "high" })).send().await.unwrap();
    assert_eq!(client.turn("settings").await.answer.unwrap(), "acme/big high");
    let with = async |model: Value| {
        client.result(json!({ "prompt": "settings", "conversation_id": "c", "model_override": model })).await
    };
    assert_eq!(with("acme/big".into()).await.unwrap(), "acme/big low");
    assert_eq!(with(Value::Null).await.unwrap(), "acme/small low");
    assert_has(&with("huge".into()).await.unwrap_err(), &["no model `huge`", "acme/small"]);
}

#[tokio::test]
async fn an_agent_opens_a_wait_and_is_told_a_command_that_wakes_it_but_no_token() {
    let folder = tempfile::Builder::new().prefix("it's $here ").tempdir().unwrap();
    let variables = [(fake::VARIABLE, ""), ("AGENTWIRE_CONTROL_TOKEN", "kept-from-agents")];
    let (_child, client) = serve_with(folder.path(), &["--acp", &fake::command()], &variables).await;
    let tool = async |name: &str, arguments: Value| {
        client.turn(&json!({ "name": name, "arguments": arguments }).to_string()).await.answer.unwrap()
    };
    let opened = tool("await_event", json!({ "note": "the build" })).await;
    let told = opened.clone() + &client.turn("environment").await.answer.unwrap();
    for secret in [&client.discovery().token, &client.ready.control.as_ref().unwrap().token, variables[1].1] {
        assert!(!told.contains(secret));
    }
    let opened: Value = serde_json::from_str(&opened).unwrap();
    let wait = opened["waitId"].as_str().unwrap();
    assert_has(&tool("list_waits", Value::Null).await, &[wait, "the build"]);
    assert_has(&tool("list_agents", json!({})).await, &["Grace", r#""openWaits":1"#]);

    if cfg!(unix) && which::which("curl").is_ok() {
        let command = opened["wakeCommand"].as_str().unwrap();
        let output = tokio::process::Command::new("sh").args(["-c", command]).output().await.unwrap();
        let receipt: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_has(&client.ended(receipt["deliveryId"].as_str().unwrap()).await.answer.unwrap(), &[wait, "the build"]);
    }
    tool("close_wait", json!({ "waitId": wait })).await;
    assert_has(&tool("close_wait", json!({ "waitId": wait })).await, &["no such open wait"]);
}
