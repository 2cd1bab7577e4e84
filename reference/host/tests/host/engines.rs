use std::sync::Arc;
use std::time::Duration;

use agentwire::engine::{BoxFuture, Context, Engine, Halt, Output, Turn};
use agentwire::spec::control::Action;
use agentwire::spec::openbot::DeliveryStatus;
use agentwire::spec::openbot::routes::ChangeSettings;
use agentwire::{Host, Options, World};
use serde_json::json;
use tempfile::TempDir;
use tokio::sync::Semaphore;

use crate::support::*;

const CONFIG: &str = "
[[providers]]
id = 'provider'
engine = 'first'
models = [{ id = 'plain' }, { id = 'special', engine = 'second' }]
accounts = [{ id = 'a0000000000000000', engine = 'third' }]

[[agents]]
id = 'agent-1'
local_scripts = true
";

/// Says its name, its session and the inputs that it remembers.
struct Probe {
    name: &'static str,
    at_work: Semaphore,
}

impl Engine for Probe {
    fn perform<'a>(&'a self, turn: &'a Turn, context: &'a Context) -> BoxFuture<'a, Result<(), Halt>> {
        Box::pin(async move {
            let _alone = self.at_work.try_acquire().expect("turns do not overlap");
            match &*turn.input {
                "panic" => panic!("as asked"),
                "hold" if turn.session.is_none() => {
                    context.save_session("held".into()).await?;
                    return Err(Halt::Held { resets_in: Duration::ZERO, reason: "later".into() });
                }
                "linger" => {
                    context.open_wait("at work".into(), None).await?;
                    context.cancelled().cancelled().await;
                    // A round trip through the store gives an eager next turn the time to overlap.
                    context.waits(ADA).await?;
                }
                _ => {}
            }
            let history: Vec<_> = context.history(usize::MAX).await?.into_iter().map(|past| past.input).collect();
            context.emit(Output::Content(format!("{} {:?} {history:?}", self.name, turn.session))).await?;
            Ok(context.save_session(turn.input.clone()).await?)
        })
    }
}

fn options(folder: &TempDir) -> Options {
    Options::with_world(folder.path(), World::parse("my.toml", CONFIG).unwrap())
}

async fn probed() -> (Host, Client, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let probe = |name: &'static str| (name.into(), Arc::new(Probe { name, at_work: Semaphore::new(1) }) as _);
    let (host, client) =
        start(Options { engines: ["first", "second", "third"].map(probe).into(), ..options(&folder) }).await;
    (host, client, folder)
}

#[tokio::test]
async fn the_most_particular_entry_names_the_engine_and_a_session_stays_with_its_own() {
    let (_host, client, _folder) = probed().await;
    for (change, text, answer) in [
        (json!({ "model": "plain" }), "a", "first None []"),
        (json!({ "model": "plain" }), "b", r#"first Some("a") ["a"]"#),
        (json!({ "model": "special" }), "c", r#"second None ["a", "b"]"#),
        (json!({ "providerAccountId": "a0000000000000000" }), "d", r#"third None ["a", "b", "c"]"#),
    ] {
        client.openbot::<ChangeSettings>(&[ADA]).json(&change).send().await.unwrap().error_for_status().unwrap();
        assert_eq!(client.turn(text).await.answer.unwrap(), answer);
    }
}

#[tokio::test]
async fn a_crash_fails_one_turn_and_a_held_turn_runs_again_unasked() {
    let (_host, client, _folder) = probed().await;
    assert_eq!(client.turn("panic").await.status, DeliveryStatus::Failed);
    assert_eq!(client.turn("hold").await.answer.unwrap(), r#"first Some("held") []"#);
}

#[tokio::test]
async fn the_next_turn_waits_until_a_stopped_one_has_let_go() {
    let (host, client, _folder) = probed().await;
    client.send("linger", "1").await;
    let next = client.send("next", "2").await;
    let history = || host.perform(Action::AgentHistory { agent: ADA.into() });
    eventually(async || history().await.unwrap().pointer("/waits/0").map(drop)).await;
    host.perform(Action::StopTurn { agent: ADA.into() }).await.unwrap();
    assert_eq!(client.ended(&next).await.status, DeliveryStatus::Completed);
}

#[tokio::test]
async fn a_host_with_a_real_engine_allows_no_liberties() {
    let (host, client, _folder) = probed().await;
    let offered = &client.ready.control.as_ref().unwrap().actions;
    for action in [
        json!({ "action": "advance-clock", "by": 1 }),
        json!({ "action": "reset" }),
        json!({ "action": "restart" }),
        json!({ "action": "next-turn", "agent": ADA, "steps": [] }),
        json!({ "action": "next-task", "steps": [] }),
        json!({ "action": "inject-fault", "fault": "lose-reply" }),
    ] {
        assert!(!offered.iter().any(|name| action["action"] == *name));
        assert_eq!(act(&host, action).await, Err(409));
    }
    client.pending().await;
    assert_eq!(journal(&host).await.len(), 1);
}

#[tokio::test]
async fn an_unknown_engine_is_a_config_error() {
    let error = Host::start(options(&tempfile::tempdir().unwrap())).await.err().unwrap();
    assert_eq!(error.to_string(), "my.toml:4: there is no engine `first`");
}
