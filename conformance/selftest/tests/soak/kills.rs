//! SIGKILL at random moments under mixed load.

use std::cell::Cell;
use std::path::Path;
use std::time::{Duration, Instant};

use agentwire_clients::Error;
use agentwire_spec::openbot::DeliveryStatus::Interrupted;
use fastrand::Rng;
use futures_util::future::join_all;
use tokio::time::sleep;

use crate::audit::{audit, settle};
use crate::host::{Door, Host, serve};
use crate::ledger::Entry;
use crate::{bounded, poll_pause, size};

const CLIENTS: usize = 8;

/// After this many kills a host is left alive until all work has ended, since a restart could hide a turn that is stuck.
const KILLS_PER_ROUND: usize = 10;

#[tokio::test]
async fn nothing_is_lost_doubled_or_left_running() {
    let (folder, mut rng) = (tempfile::tempdir().unwrap(), crate::rng());
    let (kills, mut entries, mut start_time) = (size(20, 1000), Vec::new(), Duration::ZERO);
    for _ in 0..kills / KILLS_PER_ROUND {
        let settled = entries.len();
        for _ in 0..KILLS_PER_ROUND {
            match rng.u8(..5) {
                0 => kill_while_starting(folder.path(), start_time.mul_f64(rng.f64())).await,
                _ => {
                    let began = Instant::now();
                    let host = Host::start(folder.path()).await;
                    start_time = began.elapsed();
                    entries.extend(bounded(kill_under_load(host, &mut rng)).await);
                }
            }
        }
        let host = Host::start(folder.path()).await;
        settle(&host.door, &mut entries[settled..]).await;
        host.kill().await;
    }
    audit(&Host::start(folder.path()).await.door, &mut entries).await;

    let database = rusqlite::Connection::open(folder.path().join("agentwire.db")).unwrap();
    assert_eq!(database.query_one("PRAGMA integrity_check", [], |row| row.get::<_, String>(0)).unwrap(), "ok");
    let caught = entries.iter().flat_map(|entry| &entry.ending).filter(|ending| ending.status == Interrupted).count();
    assert!(caught > 0, "no kill has come in mid-turn");
    println!("{kills} kills, {} pieces of work, {caught} deliveries caught in mid-turn", entries.len());
}

async fn kill_while_starting(folder: &Path, after: Duration) {
    let mut process = serve(folder, &[]).spawn().unwrap();
    sleep(after).await;
    process.kill().await.unwrap();
}

async fn kill_under_load(mut host: Host, rng: &mut Rng) -> Vec<Entry> {
    let (answered, is_killed) = (Cell::new(0), Cell::new(false));
    let clients = join_all((0..CLIENTS).map(|_| work(&host.door, rng.fork(), &answered, &is_killed)));
    let killer = async {
        // The moment is counted in replies, so that a slow machine does as much work as a fast one.
        let replies = rng.usize(..40);
        while answered.get() < replies {
            poll_pause().await;
        }
        is_killed.set(true);
        host.process.kill().await.unwrap();
    };
    tokio::join!(clients, killer).0.into_iter().flatten().collect()
}

/// One client, until the host is gone.
async fn work(door: &Door, mut rng: Rng, answered: &Cell<usize>, is_killed: &Cell<bool>) -> Vec<Entry> {
    let mut entries = Vec::new();
    loop {
        let kind = rng.choice([Entry::message, Entry::message, Entry::run, Entry::task]).unwrap();
        let entry = entries.push_mut(kind(&mut rng));
        let mut outcome = entry.send(door).await;
        answered.set(answered.get() + 1);
        if outcome.is_ok() && rng.bool() {
            outcome = entry.follow(door).await;
        }
        match outcome {
            Ok(()) => {}
            Err(Error::NotRunning { .. } | Error::NoReply(_) | Error::Cut(_)) if is_killed.get() => return entries,
            Err(error) => panic!("{error}"),
        }
    }
}
