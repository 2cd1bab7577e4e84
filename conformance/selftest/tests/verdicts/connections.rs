//! Generated cases share connections. How a host treats a connection must not change its verdict.

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use agentwire_conformance::report::Outcome;
use agentwire_conformance::{Options, Subject, run};
use agentwire_selftest::front::{Front, Reply};
use agentwire_spec::Route;
use agentwire_spec::control::ReadyLine;
use agentwire_spec::openbot::Discovery;
use agentwire_spec::openbot::routes::{ListAgents, ListPending};
use agentwire_spec::requirements::openbot::{agents, host, message};
use serde_json::json;
use tokio::io::{self, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufStream};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;

use crate::support::{PATIENT, assert_outcome, launched, scripted};

const CASES: usize = 200;

/// A host written straight onto a socket, with one agent and no work.
#[derive(Clone, Copy)]
struct Plain {
    workers: usize,
    /// Whether it reads the body of a request with this head.
    reads_body: fn(&str) -> bool,
    /// It closes a connection after this many, and does not say so.
    requests: usize,
}

const SOUND: Plain = Plain { workers: 1000, reads_body: |_| true, requests: usize::MAX };

impl Plain {
    async fn serve(self, mut socket: BufStream<TcpStream>) -> io::Result<()> {
        for _ in 0..self.requests {
            let mut head = String::new();
            while !head.ends_with("\r\n\r\n") {
                if socket.read_line(&mut head).await? == 0 {
                    return Ok(());
                }
            }
            let length = head.lines().find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok());
            socket.read_exact(&mut vec![0; length.filter(|_| (self.reads_body)(&head)).unwrap_or(0)]).await?;
            let (status, body) = match head.split(' ').collect::<Vec<_>>()[..2] {
                ["GET", path] if path == ListAgents::INFO.path => {
                    (200, json!([{ "id": "a", "name": "A", "routines": [] }]))
                }
                ["GET", path] if path == ListPending::INFO.path_to(&["a"]) => {
                    (200, json!({ "prompts": [], "approvals": [], "browserTakeovers": [] }))
                }
                ["GET" | "POST" | "PATCH", _] => (404, json!({ "error": "There is no such thing." })),
                _ => (501, json!({ "error": "There is no such method." })),
            };
            let body = body.to_string();
            socket
                .write_all(format!("HTTP/1.1 {status} \r\nContent-Length: {}\r\n\r\n{body}", body.len()).as_bytes())
                .await?;
            socket.flush().await?;
        }
        Ok(())
    }

    /// Expects unknown ids to pass as refused, and counts the connections that this took.
    async fn passes(self) -> usize {
        let (listener, folder) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), tempfile::tempdir().unwrap());
        let url = format!("http://{}", listener.local_addr().unwrap());
        Discovery { url, token: "a-long-enough-token".into() }.publish(folder.path()).unwrap();
        let (connections, workers) = (Arc::new(AtomicUsize::new(0)), Arc::new(Semaphore::new(self.workers)));
        let count = connections.clone();
        tokio::spawn(async move {
            while let (Ok(worker), Ok((socket, _))) = (workers.clone().acquire_owned().await, listener.accept().await) {
                count.fetch_add(1, Ordering::Relaxed);
                tokio::spawn(async move { (self.serve(BufStream::new(socket)).await, drop(worker)) });
            }
        });
        let ready = ReadyLine { automation_dir: Some(folder.path().into()), ..ReadyLine::default() };
        let (only, cases) = (vec![agents::UNKNOWN.id.into()], CASES.try_into().unwrap());
        let report = run(Subject::running(ready), Options { only, cases, timeout: PATIENT, ..Options::default() });
        let report = report.await.unwrap();
        assert_outcome(&report, Outcome::Fail, &[]);
        assert_outcome(&report, Outcome::Pass, &[agents::UNKNOWN.id]);
        assert!(report.generated_inputs >= CASES);
        connections.load(Ordering::Relaxed)
    }
}

#[tokio::test]
async fn a_host_that_leaves_refused_bodies_unread_gets_a_connection_for_each_request() {
    let shared = SOUND.passes().await;
    let with_plain_paths = |head: &str| !head.contains('%');
    for reads_body in [|_: &str| false, with_plain_paths] {
        assert!(Plain { reads_body, ..SOUND }.passes().await > shared);
    }
}

#[tokio::test]
async fn a_host_that_serves_one_connection_at_a_time() {
    Plain { workers: 1, ..SOUND }.passes().await;
}

#[tokio::test]
async fn a_host_that_closes_connections_unannounced() {
    for requests in [1, 3, 40] {
        Plain { requests, ..SOUND }.passes().await;
    }
}

/// Sent again as it was, the message would get its receipt.
#[tokio::test]
async fn a_host_that_stores_some_messages_and_then_hangs_up_still_fails() {
    let keys = Arc::new(Mutex::new(HashSet::new()));
    let front = Front::serving(move |call| {
        let body = call.json();
        let is_greek = body["text"].as_str().is_some_and(|text| text.contains(|c| ('Α'..='Ρ').contains(&c)));
        let hangs_up = is_greek && keys.lock().unwrap().insert(body["clientMessageId"].to_string());
        async move {
            let reply = call.forward().await;
            if hangs_up { Reply::hang_up() } else { reply }
        }
    });
    let report = launched(front, Options { only: vec![message::TEXT.id.into()], ..scripted() }).await;
    assert_outcome(&report, Outcome::Fail, &[host::ANSWERS.id]);
}
