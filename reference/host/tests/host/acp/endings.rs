//! Success means a whole answer, and no request is left hanging.

use agentwire::spec::control::Action;
use agentwire::spec::openbot::Decision;
use serde_json::json;
use tempfile::tempdir;

use super::{faked, permission};
use crate::support::*;

#[tokio::test]
async fn a_turn_that_is_not_whole_fails_and_keeps_its_text() {
    let folder = tempdir().unwrap();
    let (_host, client) = faked(&folder, "", "").await;
    let system_error = json!({ "_meta": { "codex": { "threadStatus": { "type": "systemError" } } } });
    for (step, reason) in [
        (json!(["session_info_update", system_error]), "reported an error: half"),
        (json!(["agent_thought_chunk", { "_meta": { "retry": true } }]), "started over"),
        (json!(["stop", "max_tokens"]), "limit of tokens"),
        (json!(["stop", "error"]), r#"a reason that ACP does not define: "error""#),
        (json!(["stop", null]), "a reason that ACP does not define: null"),
        (json!(["stop", "cancelled"]), "cancelled the turn"),
        (json!(["agent_message_chunk", { "content": "no block" }]), "cannot be read"),
        (json!(["line", r#"{"jsonrpc": "2.0", "method": "session/upd"#]), "a broken message"),
    ] {
        let ended = client.turn(&json!([["say", "half"], step]).to_string()).await;
        assert_has(&ended.error.unwrap_or_default(), &[reason]);
        assert_eq!(ended.answer.unwrap(), "half");
        assert_eq!(client.turn("next").await.answer.unwrap(), "next");
    }
}

#[tokio::test]
async fn no_answer_is_a_failure_with_its_cause_or_else_a_warning() {
    let folder = tempdir().unwrap();
    let (_host, client) = faked(&folder, "", "").await;
    let task = |steps: &str| json!({ "prompt": steps, "conversation_id": "c" });
    assert_has(&client.result(task(r#"[["stderr", "no credit"]]"#)).await.unwrap_err(), &["no answer", "no credit"]);
    assert_has(&text_of(&client.whole_task(task("[]")).await, "reasoning"), &["with no answer"]);
}

#[tokio::test]
async fn what_is_not_understood_is_told_once() {
    let folder = tempdir().unwrap();
    let (_host, client) = faked(&folder, "", "").await;
    let picture = json!(["agent_message_chunk", { "content": { "type": "hologram" } }]);
    let steps = json!([["unheard_of", {}], ["unheard_of", {}], picture, ["elicitation/create", {}]]);
    let events = client.whole_task(json!({ "prompt": steps.to_string() })).await;
    let told = text_of(&events, "reasoning");
    assert!(told.matches("`unheard_of`").count() == 1 && told.contains("`elicitation/create`"), "{told}");
    assert_eq!(text_of(&events, "done"), r#"[hologram]{"action":"cancel"}"#);
}

#[tokio::test]
async fn an_agent_may_take_a_no_as_the_end_of_its_turn_but_not_a_yes() {
    let folder = tempdir().unwrap();
    let (host, client) = faked(&folder, "", "").await;
    let steps =
        json!([["session/request_permission", permission(json!({ "toolCallId": "1" }))], ["stop", "cancelled"]]);
    for (decision, has_failed) in [(Decision::Decline, false), (Decision::Accept, true)] {
        let delivery = client.send(&steps.to_string(), decision.as_str()).await;
        let request = client.needed().await.approvals.remove(0).request_id;
        host.perform(Action::Decide { agent: ADA.into(), request, decision }).await.unwrap();
        assert_eq!(client.ended(&delivery).await.error.is_some(), has_failed);
    }
}

#[tokio::test]
async fn a_stop_answers_the_open_request_and_the_agent_keeps_its_process() {
    let folder = tempdir().unwrap();
    let (host, client) = faked(&folder, "", "").await;
    for round in 1..=8 {
        client.send("execute", &round.to_string()).await;
        client.needed().await;
        host.perform(Action::StopTurn { agent: ADA.into() }).await.unwrap();
    }
    let replies = client.turn("replies").await.answer.unwrap();
    assert_eq!(replies, json!(vec![json!({ "outcome": { "outcome": "cancelled" } }); 8]).to_string());
}

#[tokio::test]
async fn a_request_that_the_agent_cancels_is_withdrawn() {
    let folder = tempdir().unwrap();
    let (host, client) = faked(&folder, "", "").await;
    let ask = |id: &str| {
        let params = permission(json!({ "toolCallId": id, "title": id }));
        json!(["send", { "id": id, "method": "session/request_permission", "params": params }])
    };
    let cancel = json!(["send", { "method": "$/cancel_request", "params": { "requestId": "second" } }]);
    let steps = json!([ask("first"), ask("second"), ask("third"), ["wait"], cancel, ["wait"], ["wait"]]);
    let delivery = client.send(&steps.to_string(), "1").await;
    for (open, next) in [(3, "first"), (1, "third")] {
        let listed = async || Some(client.pending().await.approvals).filter(|approvals| approvals.len() == open);
        let approval = eventually(listed).await.into_iter().find(|it| it.proposal.reason.as_deref() == Some(next));
        let request = approval.unwrap().request_id;
        host.perform(Action::Decide { agent: ADA.into(), request, decision: Decision::Accept }).await.unwrap();
    }
    assert_eq!(client.ended(&delivery).await.error, None);
    assert_eq!(client.turn("replies").await.answer.unwrap().matches("cancelled").count(), 1);
}

#[tokio::test]
async fn a_call_is_shown_with_its_whole_input_and_with_output_that_came_in_pieces() {
    let folder = tempdir().unwrap();
    let (_host, client) = faked(&folder, "", "").await;
    let piece = |text: &str| json!({ "terminal_output_delta": { "data": text } });
    let steps = json!([
        ["tool_call", { "toolCallId": "1", "title": "bash", "rawInput": { "cwd": "/" } }],
        ["tool_call_update", { "toolCallId": "1", "rawInput": { "command": "ls" }, "_meta": piece("a") }],
        ["tool_call_update", { "toolCallId": "1", "status": "completed", "_meta": piece("b") }],
    ]);
    let events = client.whole_task(json!({ "prompt": steps.to_string() })).await;
    assert_eq!([&events[2]["arguments"]["command"], &events[3]["output"]], ["ls", "ab"]);
}

#[tokio::test]
async fn no_part_of_a_message_is_lost_to_a_progress_line_or_to_claudes_new_id() {
    let part = |id: &str| json!({ "messageId": id, "content": { "type": "text", "text": id } });
    let message =
        json!({ "sessionUpdate": "agent_message_chunk", "messageId": "b", "content": { "type": "text", "text": "c" } });
    for (name, answer) in [("claude-agent-acp", "abc"), ("other", "bc")] {
        let folder = tempdir().unwrap();
        let (_host, client) = faked(&folder, "", &format!("env.FAKE_NAME = '{name}'")).await;
        let params = json!({ "sessionId": client.turn("session").await.answer, "update": message });
        let line = format!("50%\r{}", json!({ "jsonrpc": "2.0", "method": "session/update", "params": params }));
        let steps = json!([["agent_message_chunk", part("a")], ["agent_message_chunk", part("b")], ["line", line]]);
        assert_eq!(client.turn(&steps.to_string()).await.answer.unwrap(), answer);
    }
}

#[tokio::test]
async fn text_between_turns_is_kept_with_the_turn_before_it() {
    let folder = tempdir().unwrap();
    let (_host, client) = faked(&folder, "", "").await;
    let first = client.turn("report later").await;
    std::fs::write(folder.path().join("job ended"), "").unwrap();
    eventually(async || is_stored(folder.path(), r"the agent said:\nThe build passed.").then_some(())).await;
    assert_eq!(client.ended(&first.id).await, first);
    assert_eq!(client.turn("next").await.answer.unwrap(), "next");
}
