//! Many connections at once, most of them ill-behaved.

use std::net::SocketAddr;
use std::time::Duration;

use agentwire_clients::Task;
use agentwire_spec::control::{Action, Conversation};
use agentwire_spec::openbot::Discovery;
use agentwire_spec::script::{self, Repeat, Step};
use agentwire_spec::winclaw::TaskRequest;
use agentwire_spec::winclaw::routes::StreamTask;
use agentwire_spec::{JSON, Route, limits};
use futures_util::StreamExt;
use futures_util::future::join_all;
use futures_util::stream::FuturesUnordered;
use reqwest::StatusCode;
use tempfile::TempDir;
use tokio::io::{self, AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};

use crate::host::{Door, Host, serve};
use crate::ledger::Entry;
use crate::{bounded, is_full_size, size};

async fn start(open_files: &str) -> (Host, TempDir) {
    rlimit::increase_nofile_limit(16_384).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let mut serve = serve(folder.path(), &[&format!("--nofile={open_files}")]);
    (Host::try_start(&mut serve).await.unwrap(), folder)
}

/// A newcomer gets its work done on each port, and not because the host's timeouts have cleared the way.
async fn assert_served(door: &Door, kinds: &[fn(&mut fastrand::Rng) -> Entry]) {
    let (newcomer, mut rng) = (Door::new(door.ready.clone()), fastrand::Rng::new());
    let work = async {
        for mut entry in kinds.iter().map(|kind| kind(&mut rng)) {
            entry.send(&newcomer).await.unwrap();
            entry.follow(&newcomer).await.unwrap();
        }
        newcomer.perform::<Vec<Conversation>>(Action::Conversations).await;
    };
    timeout(Duration::from_secs(25), work).await.expect("a newcomer is served");
}

async fn endless_task(door: &Door, steps: &[Step]) -> Result<Task, agentwire_clients::Error> {
    let script = script::line(&[Step::Repeat(Repeat { times: u64::MAX, steps: steps.into() })]);
    bounded(door.winclaw.start(&TaskRequest::new(script))).await
}

/// The first rounds fill the host's caches and its allocator's pools. The later ones must find room in those.
fn assert_flat(peaks: &[usize]) {
    let (warm, last) = (peaks[peaks.len() / 2 - 1], peaks[peaks.len() - 1]);
    assert!(last <= warm + warm / 5 + 4, "the peak of memory keeps rising: {peaks:?} MiB");
}

#[tokio::test]
async fn stalled_readers_starve_no_other_stream() {
    // A shell most often starts a program with this soft limit.
    let (host, _folder) = start("1024:").await;
    let (streams, mut peaks) = (size(50, 1000), Vec::new());
    let (flood, trickle) =
        ([Step::Think("x".repeat(8 << 10))], [Step::Say("x".into()), Step::Sleep(size(20, 200) as u64)]);
    for _ in 0..size(4, 8) {
        let open = async |count, steps| join_all((0..count).map(|_| endless_task(&host.door, steps))).await;
        let stalled = Vec::from_iter(open(streams / 10, &flood).await.into_iter().map(Result::unwrap));
        let mut reading = Vec::from_iter(open(streams - stalled.len(), &trickle).await.into_iter().map(Result::unwrap));
        assert_served(&host.door, &[Entry::message, Entry::task]).await;
        let read_on = async |task: &mut Task| {
            while task.text().len() < 10 {
                task.next_event().await.unwrap().expect("the stream goes on");
            }
        };
        bounded(join_all(reading.iter_mut().map(read_on))).await;
        peaks.push(host.peak_mib());
    }
    println!("{streams} streams a round, a tenth of them stalled; peak memory by round: {peaks:?} MiB");
    assert_flat(&peaks);
}

fn address(url: &str) -> SocketAddr {
    url.trim_start_matches("http://").parse().unwrap()
}

fn task_head(body_bytes: usize) -> String {
    let path = StreamTask::INFO.path;
    format!("POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: {JSON}\r\nContent-Length: {body_bytes}\r\n\r\n")
}

/// Connections to all three ports that have sent nothing, part of a head, or a head and no body.
async fn loiterers(door: &Door, count: usize) -> Vec<TcpStream> {
    let openbot = Discovery::read(door.ready.automation_dir.as_ref().unwrap()).unwrap().url;
    let ports = [door.winclaw.base_url(), &openbot, &door.ready.control.as_ref().unwrap().url].map(address);
    let head = "GET / HTTP/1.1\r\nX-Drip: ";
    let mut kinds = Vec::from_iter(ports.into_iter().flat_map(|port| [(port, String::new()), (port, head.into())]));
    kinds.push((ports[0], task_head(1000)));
    let mut connections = Vec::new();
    for (port, sent) in kinds.iter().cycle().take(count) {
        let connection = connections.push_mut(bounded(TcpStream::connect(port)).await.unwrap());
        // The host may have closed it already.
        let _ = connection.write_all(sent.as_bytes()).await;
    }
    connections
}

#[tokio::test]
async fn silent_and_dripping_connections_hold_up_no_one() {
    let (host, _folder) = start("1024:").await;
    let (count, mut peaks) = (size(70, 5000), Vec::new());
    for _ in 0..size(4, 8) {
        let _loiterers = loiterers(&host.door, count).await;
        assert_served(&host.door, &[Entry::message, Entry::task]).await;
        peaks.push(host.peak_mib());
    }
    println!("{count} loitering connections a round; peak memory by round: {peaks:?} MiB");
    assert_flat(&peaks);

    // This takes as long as the host's timeouts.
    if is_full_size() {
        let until_closed = async |(number, mut connection): (usize, TcpStream)| {
            let (mut reader, mut writer) = connection.split();
            let drip = async {
                while number % 2 == 0 || writer.write_all(b"x").await.is_ok() {
                    sleep(Duration::from_secs(1)).await;
                }
            };
            let mut sink = io::sink();
            tokio::select! { _ = io::copy(&mut reader, &mut sink) => {}, () = drip => {} }
        };
        bounded(join_all(loiterers(&host.door, 140).await.into_iter().enumerate().map(until_closed))).await;
    }
}

#[tokio::test]
async fn a_host_that_is_short_of_files_refuses_tasks_and_serves_the_rest() {
    const FILES: usize = 160;
    let (host, _folder) = start(&FILES.to_string()).await;
    let mut tasks = Vec::new();
    let refusal = loop {
        match endless_task(&host.door, &[Step::Sleep(60_000)]).await {
            Ok(task) => tasks.push(task),
            Err(refusal) => break refusal,
        }
    };
    assert_eq!(refusal.status(), Some(StatusCode::SERVICE_UNAVAILABLE), "{refusal}");
    assert!(refusal.to_string().contains(&format!("{} tasks", tasks.len())), "{refusal}");

    let _loiterers = loiterers(&host.door, FILES * size(2, 20)).await;
    assert_served(&host.door, &[Entry::message, Entry::run]).await;
    // No stream has had to make way.
    for task in &mut tasks {
        task.next_event().await.unwrap();
        assert!(bounded(host.door.winclaw.cancel(&task.ids().unwrap().request_id)).await.unwrap().success);
    }
    drop(tasks);
    assert_served(&host.door, &[Entry::task]).await;
}

#[tokio::test]
async fn unfinished_uploads_cannot_use_up_the_memory() {
    let (host, _folder) = start("1024:").await;
    let (count, mut uploads) = (size(24, 200), Vec::new());
    let all_but_a_byte = task_head(limits::TASK_BODY_BYTES) + &" ".repeat(limits::TASK_BODY_BYTES - 1);
    for _ in 0..count {
        let upload = uploads.push_mut(TcpStream::connect(address(host.door.winclaw.base_url())).await.unwrap());
        // The host may close one that it has refused.
        let _ = bounded(upload.write_all(all_but_a_byte.as_bytes())).await;
    }
    let is_unavailable = async |upload: &mut TcpStream| {
        let mut status = [0; 12];
        upload.read_exact(&mut status).await.is_ok() && status == *b"HTTP/1.1 503"
    };
    let replies = FuturesUnordered::from_iter(uploads.iter_mut().map(is_unavailable));
    assert!(bounded(replies.any(std::future::ready)).await, "no upload was refused");
    assert_served(&host.door, &[Entry::message, Entry::task]).await;
    println!("{count} unfinished uploads of the largest body; peak memory: {} MiB", host.peak_mib());
}
