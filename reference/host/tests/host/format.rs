//! A data folder of format 1, as a host of the demo world left it. It is never written anew: every later host must open it.

use agentwire::Options;
use agentwire::spec::control::{Action, AgentHistory, Role};
use agentwire::spec::openbot::DeliveryStatus;
use agentwire::spec::openbot::routes::{ChangeSettings, ListPending};
use serde_json::{Value, json};

use crate::support::*;

const FORMAT_1: &[u8] = include_bytes!("../format-1/agentwire.db");

#[tokio::test]
async fn a_folder_of_format_1_keeps_its_past_and_goes_on_with_its_work() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("agentwire.db"), FORMAT_1).unwrap();
    let (host, client) = start(Options::new(folder.path())).await;
    let history = async |agent: &str| -> AgentHistory {
        serde_json::from_value(host.perform(Action::AgentHistory { agent: agent.into() }).await.unwrap()).unwrap()
    };

    // Ada answered a message, opened a wait in a run, and was stopped in mid-turn.
    let ada = history(ADA).await;
    let answers = ada.messages.iter().filter(|message| message.role == Role::Assistant);
    assert_eq!(Vec::from_iter(answers.map(|answer| &*answer.content)), ["你好", &ada.waits[0].id, "so far"]);
    assert_eq!((ada.runs[0].status, &*ada.waits[0].note), (DeliveryStatus::Completed, "the build"));
    let next = client.send(&line(json!([{ "echo": "turns" }])), "next").await;
    assert_eq!(client.ended(&next).await.answer.unwrap(), "3");

    // Grace moved to another provider, where a usage limit holds a message. Edsger got Local scripts.
    let change = client.openbot::<ChangeSettings>(&["agent-2"]).json(&json!({ "reasoningEffort": "low" }));
    assert_eq!(change.send().await.unwrap().json::<Value>().await.unwrap()["provider"], "codex");
    assert_eq!(history("agent-2").await.messages.len(), 1);
    host.perform(Action::LiftUsageLimit { agent: "agent-2".into() }).await.unwrap();
    assert_eq!(eventually(async || history("agent-2").await.messages.into_iter().nth(1)).await.content, "held");
    assert_eq!(client.openbot::<ListPending>(&["agent-3"]).send().await.unwrap().status(), 200);

    client.task("talk", &line(json!([{ "echo": "turns" }]))).await.text().await.unwrap();
    let talk = messages(&host, "talk").await;
    assert_eq!((&talk[0].metadata["from"], &*talk[1].content, &*talk[3].content), (&json!("cron"), "done", "1"));
}
