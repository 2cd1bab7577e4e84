//! An agent asks, is signed in, and runs the model that was asked for.

use agentwire::spec::control::Action;
use serde_json::json;
use tempfile::tempdir;

use super::{fake, faked, permission};
use crate::command::serve_with;
use crate::support::*;

#[tokio::test]
async fn an_agent_is_put_in_the_mode_in_which_it_asks() {
    for (habit, config, expected) in [
        ("modes auto default acceptEdits", "", Ok("default")),
        ("modes agent read-only", "", Ok("read-only")),
        ("older yolo default", "", Ok("default")),
        ("modes plan default", "env.FAKE_NAME = '@scope/claude-agent-acp'", Ok("plan")),
        ("modes build plan", "env.FAKE_NAME = 'OpenCode'", Ok("build")),
        ("modes default auto", "mode = 'Auto'", Ok("auto")),
        ("older fast careful", "mode = 'careful'", Ok("careful")),
        ("older default careful", "", Err("set its engine's `mode` to one of: default, careful")),
        ("modes auto yolo", "env.FAKE_NAME = 'claude-agent-acp'", Err("one of: auto, yolo")),
        ("modes auto default", "mode = 'nope'", Err("has no mode `nope`")),
        ("plain", "mode = 'ask'", Err("has no modes")),
        ("stubborn auto default", "", Err("was told to use `default`, and uses `auto`")),
    ] {
        let folder = tempdir().unwrap();
        let (_host, client) = faked(&folder, habit, config).await;
        let result = client.result(json!({ "prompt": "mode" })).await;
        match expected {
            Ok(mode) => assert_eq!(result.unwrap(), mode),
            Err(reason) => assert_has(&result.unwrap_err(), &[reason]),
        }
    }
}

#[tokio::test]
async fn it_asks_again_after_it_has_left_that_mode_after_a_new_chat_and_after_a_restart() {
    let folder = tempdir().unwrap();
    let (host, client) = faked(&folder, "modes auto default", "").await;
    client.turn(&json!([["current_mode_update", "auto"], ["say", "done"]]).to_string()).await;
    assert_eq!(client.turn("mode").await.answer.unwrap(), "default");
    client.turn(&json!([["current_mode_update", "auto"], ["say", "done"]]).to_string()).await;
    host.perform(Action::NewChat { agent: ADA.into() }).await.unwrap();
    assert_eq!(client.turn("mode").await.answer.unwrap(), "default");
    host.stop().await;
    let (_host, client) = faked(&folder, "modes auto default", "").await;
    assert_eq!(client.turn("mode").await.answer.unwrap(), "default");
}

#[tokio::test]
async fn another_model_than_the_one_asked_for_is_never_used() {
    let folder = tempdir().unwrap();
    let task = |model: &str| json!({ "prompt": "settings", "model_override": model });
    let (host, client) = faked(&folder, "older", "").await;
    assert_eq!(client.result(task("big")).await.unwrap(), "acme/big low");
    assert_has(&client.result(task("huge")).await.unwrap_err(), &["no model `huge`"]);
    host.stop().await;
    let (_host, client) = faked(&folder, "plain", "").await;
    assert_has(&client.result(task("big")).await.unwrap_err(), &["no choice of models"]);
    client.result(task("default")).await.unwrap();
}

#[tokio::test]
async fn an_agent_is_signed_in_with_its_key_and_never_through_a_browser() {
    let (command, chat) = (fake::command(), "--chat-url=127.0.0.1:1");
    for (key, more, expected) in
        [("k", "--log=off", "hello"), ("", "--log=off", "needs a sign-in"), ("k", chat, "`pass_env`")]
    {
        let folder = tempdir().unwrap();
        let variables = [(fake::VARIABLE, "sign-in"), ("OPENAI_API_KEY", key), ("CODEX_API_KEY", "")];
        let (_child, client) = serve_with(folder.path(), &["--acp", &command, more], &variables).await;
        let ended = client.turn("hello").await;
        assert_has(&ended.error.or(ended.answer).unwrap(), &[expected]);
    }
}

#[tokio::test]
async fn the_hosts_own_tools_need_no_approval_but_what_only_looks_like_them_does() {
    let folder = tempdir().unwrap();
    let (host, client) = faked(&folder, "", "env.FAKE_NAME = 'claude-agent-acp'").await;
    let asks = |call| json!([["session/request_permission", permission(call)]]).to_string();
    let own = "mcp__openbot__await_event";
    assert_has(&client.turn(&asks(json!({ "toolCallId": "1", "name": own }))).await.answer.unwrap(), &["allow_once"]);
    for call in [
        json!({ "toolCallId": "2", "title": own }),
        json!({ "toolCallId": "3", "name": own, "kind": "execute" }),
        json!({ "toolCallId": "4", "name": "mcp__openbot__erase_disk" }),
        json!({ "toolCallId": "5", "name": "mcp__openbot__await_event__erase_disk" }),
    ] {
        client.send(&asks(call.clone()), &call.to_string()).await;
        client.needed().await;
        host.perform(Action::StopTurn { agent: ADA.into() }).await.unwrap();
    }
}

#[tokio::test]
async fn gemini_trusts_only_a_folder_that_the_host_has_made_and_otherwise_the_user_is_told() {
    let (folder, command) = (tempdir().unwrap(), fake::command());
    for (more, is_trusted) in
        [("--hourly-limit=9".into(), true), (format!("--workspace={}", folder.path().display()), false)]
    {
        let variables = [(fake::VARIABLE, ""), ("FAKE_NAME", "gemini-cli")];
        let data = tempdir().unwrap();
        let (_child, client) = serve_with(data.path(), &["--acp", &command, &more], &variables).await;
        assert_eq!(
            client.turn("environment").await.answer.unwrap().contains(r#"["GEMINI_CLI_TRUST_WORKSPACE","true"]"#),
            is_trusted
        );
        assert!(is_trusted || is_stored(data.path(), "does not trust its workspace"));
    }
}

#[tokio::test]
async fn an_agent_that_leaves_its_mode_in_mid_turn_is_sent_back_at_once() {
    let folder = tempdir().unwrap();
    let (_host, client) = faked(&folder, "modes auto default plan", "").await;
    let steps = json!([["current_mode_update", "plan"], ["current_mode_update", "auto"], ["repeat"]]);
    let events = client.whole_task(json!({ "prompt": steps.to_string() })).await;
    assert_has(&text_of(&events, "done"), &[r#""configId":"mode","value":"default""#]);
    assert_has(&text_of(&events, "reasoning"), &["told to go back"]);
}
