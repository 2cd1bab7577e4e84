//! Planned steps, restarts, resets and the person in the app.

use agentwire::spec::openbot::DeliveryStatus;
use agentwire::spec::openbot::routes::{ListPending, ReadDelivery};
use agentwire::{Host, Options};
use serde_json::{Value, json};

use crate::support::*;

async fn open_request(host: &Host, kind: &str) -> Value {
    let request = async || act(host, json!({ "action": "agents" })).await.unwrap()[0]["requests"].get(0).cloned();
    eventually(async || request().await.filter(|request| request["kind"] == kind)).await
}

#[tokio::test]
async fn planned_steps_play_once_and_in_order() {
    let (host, client, _folder) = demo().await;
    for text in ["first", "second"] {
        act(&host, json!({ "action": "next-turn", "agent": ADA, "steps": [{ "say": text }] })).await.unwrap();
    }
    act(&host, json!({ "action": "next-task", "steps": [{ "say": "task" }] })).await.unwrap();
    for (key, answer) in [("a", "first"), ("b", "second"), ("c", "own")] {
        let delivery = client.send(&line(json!([{ "say": "own" }])), key).await;
        assert_eq!(client.ended(&delivery).await.answer.unwrap(), answer);
    }
    let stream = client.task("t", "Hello").await.text().await.unwrap();
    assert_eq!(events(&stream).pop().unwrap()["content"], "task");
}

#[tokio::test]
async fn a_restart_ends_live_work_and_changes_only_openbots_port_and_token() {
    let (host, client, _folder) = demo().await;
    let (ready, before) = (host.ready(), client.discovery());
    let caught = client.send(&line(json!([{ "approve": "make" }])), "caught").await;
    let queued = client.send("next", "queued").await;
    let task = client.task("t", &line(json!([forever()]))).await;
    open_request(&host, "approval").await;

    act(&host, json!({ "action": "restart" })).await.unwrap();
    let after = client.discovery();
    assert!(after.url != before.url && after.token != before.token && host.ready() == ready);
    assert_eq!(events(&task.text().await.unwrap()).pop().unwrap()["code"], "interrupted");
    assert_eq!(client.ended(&caught).await.status, DeliveryStatus::Interrupted);
    assert_eq!(client.ended(&queued).await.status, DeliveryStatus::Completed);
    assert_eq!(client.send("again", "queued").await, queued);
    assert_eq!(client.task("u", "Hello").await.status(), 200);
}

#[tokio::test]
async fn a_reset_leaves_a_new_host_at_the_same_address() {
    let (host, client, _folder) = demo().await;
    let (before, agents) = (client.discovery(), act(&host, json!({ "action": "agents" })).await);
    let old = client.send(&line(json!([forever()])), "key").await;
    client.task("t", "Hello").await.text().await.unwrap();
    for action in [
        json!({ "action": "hide", "agent": "agent-2" }),
        json!({ "action": "set-usage-limit", "agent": ADA, "resetsIn": 9_000_000 }),
        json!({ "action": "next-turn", "agent": ADA, "steps": [{ "fail": "planned" }] }),
        json!({ "action": "inject-fault", "fault": { "status": 500 } }),
        json!({ "action": "reset" }),
    ] {
        act(&host, action).await.unwrap();
    }
    for list in ["journal", "conversations"] {
        assert_eq!(act(&host, json!({ "action": list })).await.unwrap(), json!([]));
    }
    assert_eq!((client.discovery(), act(&host, json!({ "action": "agents" })).await), (before, agents));
    assert_eq!(client.openbot::<ReadDelivery>(&[ADA, &old]).send().await.unwrap().status(), 404);
    let new = client.send(&line(json!([{ "echo": "turns" }])), "key").await;
    assert_eq!(client.ended(&new).await.answer.unwrap(), "0");
}

#[tokio::test]
async fn a_person_needs_neither_local_scripts_nor_the_hourly_limit() {
    let folder = tempfile::tempdir().unwrap();
    let (host, client) = start(Options { hourly_limit: Some(1), ..Options::new(folder.path()) }).await;
    client.send("spends the limit", "key").await;
    let switch =
        async |enabled| act(&host, json!({ "action": "local-scripts", "agent": ADA, "enabled": enabled })).await;
    switch(false).await.unwrap();
    let steps = json!([{ "approve": "make" }, { "ask": { "id": "pin", "question": "PIN?", "secret": true } }, { "takeover": "Log in" }]);
    let sent = act(&host, json!({ "action": "send-message", "agent": ADA, "text": line(steps) })).await.unwrap();

    let approval = open_request(&host, "approval").await;
    assert_eq!(approval["details"], json!({ "kind": "command", "command": "make" }));
    assert_eq!(client.openbot::<ListPending>(&[ADA]).send().await.unwrap().status(), 403);
    let decide = json!({ "action": "decide", "agent": ADA, "request": approval["id"], "decision": "decline" });
    act(&host, decide).await.unwrap();
    let question = open_request(&host, "question").await;
    assert_eq!(question["questions"][0]["question"], "PIN?");
    let answer = |answers| json!({ "action": "answer", "agent": ADA, "request": question["id"], "answers": answers });
    assert_eq!(act(&host, answer(json!({ "other": ["1"] }))).await, Err(400));
    act(&host, answer(json!({ "pin": ["1234"] }))).await.unwrap();
    let takeover = open_request(&host, "takeover").await;
    assert_eq!(takeover["reason"], "Log in");
    act(&host, json!({ "action": "finish", "agent": ADA, "request": takeover["id"] })).await.unwrap();

    switch(true).await.unwrap();
    assert_eq!(client.ended(sent["deliveryId"].as_str().unwrap()).await.answer.unwrap(), "decline1234");
}
