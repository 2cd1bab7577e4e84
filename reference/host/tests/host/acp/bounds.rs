//! An agent can make the host hold only so much, and does not outlive it.

use std::fs;

use agentwire::spec::control::Action;
use futures_util::future::join_all;
use serde_json::json;
use tempfile::tempdir;

use super::{fake, faked, gone, permission};
use crate::command::serve_with;
use crate::support::*;

#[tokio::test]
async fn an_agent_that_floods_the_host_fails_its_turn() {
    let folder = tempdir().unwrap();
    let (_host, client) = faked(&folder, "", "").await;
    let ask =
        json!({ "id": 1, "method": "session/request_permission", "params": permission(json!({ "toolCallId": "1" })) });
    let long = json!(["say", "x".repeat(20_000)]);
    for (prompt, reason) in [
        ("flood".to_owned(), "does not read the replies"),
        (json!([["forever", ["send", ask]]]).to_string(), "requests waiting for a person"),
        (json!([["forever", long]]).to_string(), "more than 64 MiB"),
    ] {
        assert_has(&client.result(json!({ "prompt": prompt })).await.unwrap_err(), &[reason]);
        gone(&folder, "pid").await;
    }
}

#[tokio::test]
async fn messages_that_bring_nothing_do_not_keep_a_turn_alive() {
    let folder = tempdir().unwrap();
    let (_host, client) = faked(&folder, "", "timeout = 1").await;
    let prompt = json!([["forever", ["usage_update", { "used": 1, "size": 2 }]]]).to_string();
    eventually(async || client.turn(&prompt).await.error.filter(|reason| reason.contains("was silent for 1s"))).await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn few_agents_keep_a_process_while_idle_and_the_others_keep_their_session() {
    let folder = tempdir().unwrap();
    let (host, client) = faked(&folder, "", "at_once = 4\n[[agents]]\nid = 'a{n}'\ncount = 20").await;
    let session = client.turn("session").await.answer;
    let pid_of = async |n: usize| {
        let agent = format!("a{n}");
        host.perform(Action::SendMessage { agent: agent.clone(), text: "pid".into() }).await.unwrap();
        let history = || host.perform(Action::AgentHistory { agent: agent.clone() });
        eventually(async || history().await.unwrap()["messages"][1]["content"].as_str().map(str::to_owned)).await
    };
    let pids = join_all((1..=20).map(pid_of)).await;
    eventually(async || (pids.iter().filter(|pid| is_running(pid)).count() == 8).then_some(())).await;
    assert_eq!(client.turn("session").await.answer, session);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn an_idle_process_ends_unless_its_agent_waits_for_a_job() {
    let folder = tempdir().unwrap();
    let config = format!(
        "engine = 'a'\nengines.acp.a = {{ command = {}, idle_timeout = '1ms' }}\nagents = [{{ id = '{ADA}', local_scripts = true }}]",
        json!(fake::command())
    );
    let file = folder.path().join("my.toml");
    fs::write(&file, config).unwrap();
    let (_child, client) =
        serve_with(folder.path(), &["--config", file.to_str().unwrap()], &[(fake::VARIABLE, "")]).await;
    process_ended(&client.turn("pid").await.answer.unwrap()).await;
    client.turn(&json!({ "name": "await_event", "arguments": { "note": "job" } }).to_string()).await;
    let pid = client.turn("pid").await.answer.unwrap();
    // A task's process, which came later, has ended meanwhile.
    process_ended(&client.result(json!({ "prompt": "pid" })).await.unwrap()).await;
    assert!(is_running(&pid));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_command_that_has_left_its_group_and_cleared_its_environment_still_ends_with_its_agent() {
    for (signal, habit) in [("KILL", ""), ("TERM", ""), ("HUP", ""), ("0", "exits")] {
        let folder = tempdir().unwrap();
        let options = ["--acp", &fake::command(), "--workspace", folder.path().to_str().unwrap()];
        let (child, client) = serve_with(folder.path(), &options, &[(fake::VARIABLE, habit)]).await;
        client.send("detach", "1").await;
        eventually(async || fs::read_to_string(folder.path().join("job")).ok().filter(|pid| !pid.is_empty())).await;
        crate::command::send_signal(&child, signal).await;
        tokio::join!(gone(&folder, "pid"), gone(&folder, "job"));
    }
}
