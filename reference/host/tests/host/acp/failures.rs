use std::fs;

use agentwire::spec::control::Action;
use agentwire::spec::openbot::DeliveryStatus;
use serde_json::json;
use tempfile::tempdir;

use super::{faked, gone};
use crate::support::*;

#[tokio::test]
async fn a_missing_agent_is_named() {
    let folder = tempdir().unwrap();
    let (_host, client) = configured(&folder, "engine = 'a'\nengines.acp.a.command = 'no-such-agent --key k'").await;
    let reason = client.turn("hello").await.error.unwrap();
    assert_eq!(reason, "The agent `no-such-agent` was not found, or cannot be run. Install it, or give its full path.");
}

#[tokio::test]
async fn a_variable_in_front_of_the_command_is_explained_without_its_value() {
    let folder = tempdir().unwrap();
    let (_host, client) = configured(&folder, "engine = 'a'\nengines.acp.a.command = 'KEY=hush agent'").await;
    assert_has(&client.turn("hello").await.error.unwrap(), &["`KEY=` was not found", "No shell runs the command"]);
}

#[tokio::test]
async fn a_crash_or_an_error_fails_one_turn_with_its_cause() {
    let folder = tempdir().unwrap();
    let (host, client) = faked(&folder, "", "").await;
    assert_has(&client.turn("refuse").await.error.unwrap(), &["the model is overloaded"]);
    assert_has(&client.turn("crash").await.error.unwrap(), &["ended with exit", "3", "out of luck"]);
    gone(&folder, "job").await;
    assert_eq!(client.turn("next").await.answer.unwrap(), "next");
    host.stop().await;
    gone(&folder, "pid").await;
}

#[tokio::test]
async fn an_agent_that_hangs_is_ended_with_all_that_it_started() {
    let folder = tempdir().unwrap();
    let (_host, client) = faked(&folder, "", "timeout = '2s'").await;
    // On a loaded machine the time may run out before the prompt.
    eventually(async || client.turn("hang").await.error.filter(|reason| reason.contains("was silent for 2s"))).await;
    tokio::join!(gone(&folder, "pid"), gone(&folder, "job"));
    eventually(async || client.turn("next").await.answer.filter(|answer| answer == "next")).await;
}

#[tokio::test]
async fn an_agent_that_ignores_a_stop_is_ended() {
    let folder = tempdir().unwrap();
    let (host, client) = faked(&folder, "", "").await;
    let delivery = client.send("hang", "1").await;
    eventually(async || fs::read(folder.path().join("job")).ok().filter(|pid| !pid.is_empty())).await;
    host.perform(Action::StopTurn { agent: ADA.into() }).await.unwrap();
    assert_eq!(client.ended(&delivery).await.status, DeliveryStatus::Interrupted);
    tokio::join!(gone(&folder, "pid"), gone(&folder, "job"));
    assert_eq!(client.turn("next").await.answer.unwrap(), "next");
}

#[tokio::test]
async fn a_program_that_speaks_no_acp_is_quoted() {
    let folder = tempdir().unwrap();
    let (_host, client) = faked(&folder, "babble", "timeout = '1s'").await;
    let reason = eventually(async || client.turn("hello").await.error.filter(|it| it.contains("usage: fake"))).await;
    assert_has(&reason, &["did not answer `initialize`"]);
    gone(&folder, "pid").await;
}

#[tokio::test]
async fn a_session_that_does_not_load_is_replaced_and_the_loss_is_told() {
    let folder = tempdir().unwrap();
    let task = json!({ "prompt": "session", "conversation_id": "c" });
    let (host, client) = faked(&folder, "forget", "").await;
    let first = client.result(task.clone()).await.unwrap();
    host.stop().await;
    let (_host, client) = faked(&folder, "forget", "").await;
    let events = client.whole_task(task).await;
    assert_has(events[2]["content"].as_str().unwrap(), &["context is lost"]);
    assert_eq!(events[4]["type"], "done");
    assert_ne!(events[4]["content"], first);
}
