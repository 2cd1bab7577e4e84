//! The scripted engine never gets real work, and what is deleted is gone.

use std::fs;
use std::sync::Arc;

use agentwire::engine::{BoxFuture, Context, Engine, Halt, Turn};
use agentwire::spec::openbot::DeliveryStatus;
use agentwire::spec::openbot::routes::{ChangeSettings, ReadDelivery};
use agentwire::{Host, Options, World};
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::support::*;

/// A real engine that never finishes.
struct Busy;

impl Engine for Busy {
    fn perform<'a>(&'a self, _: &'a Turn, context: &'a Context) -> BoxFuture<'a, Result<(), Halt>> {
        Box::pin(async {
            context.cancelled().cancelled().await;
            Ok(())
        })
    }
}

fn options(folder: &TempDir, config: &str) -> Options {
    let config = format!("{config}\n[[agents]]\nid = '{ADA}'\nlocal_scripts = true");
    let world = World::parse(folder.path().join("my.toml").to_str().unwrap(), &config).unwrap();
    Options {
        engines: [("real".into(), Arc::new(Busy) as _)].into(),
        ..Options::with_world(folder.path().join("data"), world)
    }
}

const REAL: &str = "engine = 'real'";

#[tokio::test]
async fn a_real_folder_is_refused_to_any_world_that_would_script_its_work() {
    let folder = tempdir().unwrap();
    let (host, client) = start(options(&folder, REAL)).await;
    let (_, queued) = (client.send("caught", "1").await, client.send("queued", "2").await);
    host.stop().await;
    for (config, cause) in [
        ("", "this host has none"),
        ("knowledge = [{ id = 'a', folder = '.' }]", "`pc_manager` would now be scripted"),
        ("pc_manager_engine = 'real'", "`agent-1` would now be scripted"),
        ("pc_manager_engine = 'real'\nengine = 'scripted'", "`agent-1` would now be scripted"),
    ] {
        assert_has(&Host::start(options(&folder, config)).await.err().unwrap().to_string(), &[cause, "--data-dir"]);
    }
    let (host, client) = start(options(&folder, REAL)).await;
    let read = client.openbot::<ReadDelivery>(&[ADA, &queued]).send().await.unwrap();
    assert_ne!(read.json::<Value>().await.unwrap()["turnId"], Value::Null);
    act(&host, json!({ "action": "stop-turn", "agent": ADA })).await.unwrap();
    host.stop().await;
    // Once it has no work, a config may say that the agent is scripted.
    let (host, _) = start(options(&folder, "pc_manager_engine = 'real'\nengine = 'scripted'")).await;
    assert_eq!(act(&host, json!({ "action": "reset" })).await, Err(409));
}

#[tokio::test]
async fn a_folder_without_the_mark_is_known_as_real_by_its_sessions() {
    let (host, _, folder) = demo().await;
    host.stop().await;
    let database = rusqlite::Connection::open(folder.path().join("agentwire.db")).unwrap();
    database.execute("INSERT INTO memories VALUES ('openbot/agent-1', 1, 'acp', 'session')", []).unwrap();
    assert_has(&Host::start(Options::new(folder.path())).await.err().unwrap().to_string(), &["real engines"]);
}

#[tokio::test]
async fn a_change_of_model_gives_no_real_work_to_a_script() {
    let folder = tempdir().unwrap();
    let models = "providers = [{ id = 'p', models = [{ id = 'real', engine = 'real' }, { id = 'pretend' }] }]";
    let (host, client) = start(options(&folder, models)).await;
    let change = async || client.openbot::<ChangeSettings>(&[ADA]).json(&json!({ "model": "pretend" })).send().await;
    client.send("work", "1").await;
    assert_eq!(change().await.unwrap().status(), 409);
    act(&host, json!({ "action": "stop-turn", "agent": ADA })).await.unwrap();
    assert_eq!(change().await.unwrap().status(), 200);
    host.stop().await;
    let (_host, client) = start(options(&folder, models)).await;
    assert_eq!(client.turn("hello").await.status, DeliveryStatus::Completed);
}

#[tokio::test]
async fn a_log_without_its_database_is_refused_and_kept() {
    let (_host, client, folder) = demo().await;
    client.turn("precious").await;
    for database in [None, Some("")] {
        let copy = tempdir().unwrap();
        fs::copy(folder.path().join("agentwire.db-wal"), copy.path().join("agentwire.db-wal")).unwrap();
        database.iter().for_each(|content| fs::write(copy.path().join("agentwire.db"), content).unwrap());
        assert_has(&Host::start(Options::new(copy.path())).await.err().unwrap().to_string(), &["db-wal holds work"]);
        assert!(is_stored(copy.path(), "precious"));
    }
}

#[tokio::test]
async fn what_is_pruned_or_reset_is_gone_from_the_files_which_shrink() {
    for action in [json!({ "action": "prune", "olderThan": 0 }), json!({ "action": "reset" })] {
        let (host, client, folder) = demo().await;
        let script = line(json!([{ "think": "PRIVATE" }, { "echo": "input" }]));
        client.turn(&script).await;
        let (prompt, metadata) = (format!("{}\n{script}", "PRIVATE".repeat(200_000)), json!({ "note": "PRIVATE" }));
        client
            .result(json!({ "prompt": prompt, "conversation_title": "PRIVATE", "metadata": metadata }))
            .await
            .unwrap();
        assert!(is_stored(folder.path(), "PRIVATE"));
        act(&host, action).await.unwrap();
        assert!(!is_stored(folder.path(), "PRIVATE") && journal(&host).await.is_empty());
        let size = |file| fs::metadata(folder.path().join(file)).unwrap().len();
        assert!(size("agentwire.db") + size("agentwire.db-wal") < 200_000);
    }
}

#[tokio::test]
async fn what_leaves_a_knowledge_base_is_gone_from_its_index() {
    let (folder, documents) = (tempdir().unwrap(), tempdir().unwrap());
    for (name, text) in [("kept.md", "apple"), ("deleted.md", "xylophone"), ("edited.md", "zebra quagga")] {
        fs::write(documents.path().join(name), text).unwrap();
    }
    let config = |id| format!("knowledge = [{{ id = '{id}', folder = {} }}]", json!(documents.path()));
    let (host, client) = start(options(&folder, &config("wiki"))).await;
    client.result(json!({ "prompt": "apple", "engine": "rag" })).await.unwrap();
    assert!(is_stored(folder.path(), "xylophon"));
    fs::remove_file(documents.path().join("deleted.md")).unwrap();
    fs::write(documents.path().join("edited.md"), "zebra").unwrap();
    eventually(async || {
        (!["ylophon", "uagga", "deleted.md"].iter().any(|text| is_stored(folder.path(), text))).then_some(())
    })
    .await;
    assert_has(&client.result(json!({ "prompt": "zebra", "engine": "rag" })).await.unwrap(), &["edited.md"]);
    host.stop().await;
    let _host = start(options(&folder, &config("renamed"))).await;
    assert!(!folder.path().join("data/knowledge/wiki.db").exists());
}
