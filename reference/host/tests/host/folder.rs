use std::fs;
use std::path::Path;

use agentwire::spec::openbot::DeliveryStatus;
use agentwire::spec::openbot::routes::ListAgents;
use agentwire::{Host, Options};
use serde_json::json;

use crate::support::*;

async fn refusal(options: Options) -> String {
    Host::start(options).await.err().expect("the host is refused").to_string()
}

fn winclaw_port(client: &Client) -> u16 {
    client.ready.winclaw_url.as_ref().unwrap().rsplit(':').next().unwrap().parse().unwrap()
}

#[tokio::test]
async fn a_dropped_host_is_a_killed_one() {
    let (host, client, folder) = demo().await;
    let caught = client.send(&line(json!([forever()])), "caught").await;
    let queued = client.send("queued", "queued").await;
    let stream = client.task("task", &line(json!([forever()]))).await;
    drop(host);
    let stale = client.discovery();

    let (host, client) = start(Options::new(folder.path())).await;
    assert!(stream.text().await.is_err());
    assert_ne!(client.discovery().url, stale.url);
    assert_eq!(client.ended(&caught).await.status, DeliveryStatus::Interrupted);
    assert_eq!(client.ended(&queued).await.status, DeliveryStatus::Completed);
    assert!(messages(&host, "task").await[1].content.contains("host stopped"));
}

#[tokio::test]
async fn a_second_host_takes_nothing_from_the_first() {
    let (_host, client, folder) = demo().await;
    let (before, elsewhere) = (client.discovery(), tempfile::tempdir().unwrap());
    let other = || Options::new(elsewhere.path());
    assert!(refusal(Options::new(folder.path())).await.contains("another host is running"));
    let automation_dir = client.ready.automation_dir.clone();
    assert!(refusal(Options { automation_dir, ..other() }).await.contains("files of a running host"));
    assert!(refusal(Options { winclaw_port: winclaw_port(&client), ..other() }).await.contains("cannot listen"));
    assert_eq!(client.discovery(), before);
    assert_eq!(client.openbot::<ListAgents>(&[]).send().await.unwrap().status(), 200);
}

#[tokio::test]
async fn a_database_that_is_damaged_newer_or_foreign_is_left_as_it_is() {
    fn execute(path: &Path, sql: &str) {
        rusqlite::Connection::open(path).unwrap().execute_batch(sql).unwrap();
    }
    let damages: [(fn(&Path), _); 5] = [
        (|path| execute(path, "PRAGMA user_version = 2"), "format 2"),
        (|path| execute(path, "PRAGMA application_id = 7"), "another program's"),
        (|path| fs::write(path, "a shopping list ".repeat(100)).unwrap(), "not a database"),
        (|path| fs::write(path, &fs::read(path).unwrap()[..8192]).unwrap(), "malformed"),
        (|path| fs::write(path, [&fs::read(path).unwrap()[..4096], &[0xff; 1 << 17]].concat()).unwrap(), "malformed"),
    ];
    for (damage, cause) in damages {
        let (host, _, folder) = demo().await;
        host.stop().await;
        let path = folder.path().join("agentwire.db");
        damage(&path);
        let before = fs::read(&path).unwrap();
        let error = refusal(Options::new(folder.path())).await;
        assert!(error.contains(cause) && error.contains("agentwire.db"), "{error}");
        assert!(fs::read(&path).unwrap() == before);
    }
}

#[cfg(unix)]
#[tokio::test]
async fn no_file_is_open_to_other_users() {
    use std::os::unix::fs::PermissionsExt;
    let (_host, client, folder) = demo().await;
    client.send("private", "key").await;
    for entry in fs::read_dir(folder.path()).unwrap().map(Result::unwrap) {
        assert_eq!(entry.metadata().unwrap().permissions().mode() & 0o077, 0, "{entry:?}");
    }
}
