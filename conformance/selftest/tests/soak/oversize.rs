//! Input that is huge, deep, or small until it is expanded. All of it meets a program that has little memory.

use std::path::Path;
use std::{fs, iter};

use agentwire_spec::limits::TASK_BODY_BYTES;
use agentwire_spec::openbot::Discovery;
use agentwire_spec::openbot::routes::SendMessage;
use agentwire_spec::winclaw::TaskRequest;
use agentwire_spec::{Api, JSON, Route, script};
use reqwest::{Body, RequestBuilder};

use crate::host::{Host, capped, serve};
use crate::{bounded, size};

/// As many of `item` as fit into `bytes`, with room to spare for what is around them.
fn list(item: &str, bytes: usize) -> String {
    format!("[{}{item}]", format!("{item},").repeat((bytes - 100) / (item.len() + 1) - 1))
}

fn nest(open: &str, close: &str, bytes: usize) -> String {
    let depth = (bytes - 100) / (open.len() + close.len());
    open.repeat(depth) + &close.repeat(depth)
}

async fn assert_refused(request: RequestBuilder, status: u16, cause: &str) {
    let reply = bounded(request.send()).await.unwrap();
    let (found, said) = (reply.status(), reply.text().await.unwrap());
    assert!(found == status && said.contains(cause), "{found}: {said:.300}");
}

#[tokio::test]
async fn bodies() {
    let folder = tempfile::tempdir().unwrap();
    let host = Host::start(folder.path()).await;
    let task =
        |metadata: String| host.door.raw_task().body(format!(r#"{{"prompt":"a","metadata":{{"a":{metadata}}}}}"#));
    let Discovery { url, token } = Discovery::read(host.door.ready.automation_dir.as_ref().unwrap()).unwrap();
    let url = url + &SendMessage::INFO.path_to(&["agent-1"]);
    let message = || host.door.http.post(&url).bearer_auth(&token).header("content-type", JSON);

    let deep = nest("[", "]", Api::OpenBot.body_limit());
    assert_refused(message().body(deep.clone()), 400, "recursion limit").await;
    assert_refused(task(deep), 400, "recursion limit").await;
    for wide in [list("[0]", TASK_BODY_BYTES), list(r#"{"":0}"#, TASK_BODY_BYTES), nest("[", "]", TASK_BODY_BYTES)] {
        assert_refused(task(wide), 413, "values").await;
    }
    for request in [message(), host.door.raw_task()] {
        let mebibytes = iter::repeat_n(bytes::Bytes::from(vec![b' '; 1 << 20]), size(20, 900));
        let chunks = futures_util::stream::iter(mebibytes.map(std::io::Result::Ok));
        assert_refused(request.body(Body::wrap_stream(chunks)), 413, "over the limit").await;
    }
    assert_refused(message().header("x-padding", "x".repeat(100 << 10)), 431, "").await;
    println!("peak memory: {} MiB", host.peak_mib());
}

#[tokio::test]
async fn scripts() {
    let folder = tempfile::tempdir().unwrap();
    let host = Host::start(folder.path()).await;
    let forever = |steps: &str| format!(r#"[{{"repeat":{{"times":{},"steps":{steps}}}}}]"#, u64::MAX);
    for (steps, cause) in [
        (nest(r#"[{"repeat":{"times":1,"steps":"#, "}}]", 100_000).replace(":}", ":[]}"), "recursion limit"),
        (nest("[", "]", TASK_BODY_BYTES), "step 1"),
        (list("[0]", TASK_BODY_BYTES), "step 1"),
        (format!(r#"[{{"say":{}}}]"#, list("[0]", TASK_BODY_BYTES)), "step 1"),
        (forever(&forever("[]")), "more than"),
        (forever(r#"[{"echo":"input"}]"#) + &" ".repeat(100_000), "more than"),
    ] {
        let mut task =
            bounded(host.door.winclaw.start(&TaskRequest::new(script::PREFIX.to_owned() + &steps))).await.unwrap();
        let error = bounded(task.finish()).await.unwrap_err().to_string();
        assert!(error.contains(cause), "{error:.300}");
    }
    println!("peak memory: {} MiB", host.peak_mib());
}

/// Has `refusal` read each text from a file, and a file that has no end.
async fn assert_files_refused(cases: &[(String, &str)], refusal: impl AsyncFn(&Path) -> String) {
    let file = tempfile::NamedTempFile::new().unwrap();
    for (text, cause) in cases {
        fs::write(&file, text).unwrap();
        let said = refusal(file.path()).await;
        assert!(said.contains(cause) && said.contains(file.path().to_str().unwrap()), "{cause}: {said:.300}");
    }
    let said = refusal("/dev/zero".as_ref()).await;
    assert!(said.contains("over the limit"), "{said}");
}

#[tokio::test]
async fn configs() {
    const LARGEST: usize = 2 << 20;
    let agents = |count, rest| format!("[[agents]]\nid = '{{n}}'\ncount = {count}\n{rest}");
    let routines = String::from_iter((0..10_000).map(|id| format!("{{ id = '{id}', instruction = '' }},")));
    let cases = [
        (format!("a = {}", nest("[", "]", LARGEST)), "recurs"),
        (format!("{}a = 1", "a.".repeat(100_000)), "recursion"),
        (format!("a = {}", list("[0]", LARGEST)), "unknown field"),
        (agents(i64::MAX, String::new()), "at most"),
        (agents(10_000, format!("name = '{}'", "x".repeat(LARGEST / 2))), "at most"),
        (agents(10_000, format!("routines = [{routines}]")), "at most"),
        ("[[replies]]\nwhen = '\\w{100}'\nsteps = []\n".repeat(1000), "size limit"),
        (
            String::from_iter((0..20_000).map(|id| format!("[[knowledge]]\nid = '{id}'\nengine = '{id}'\n"))),
            "no engine",
        ),
    ];
    let folder = tempfile::tempdir().unwrap();
    assert_files_refused(&cases, async |config| {
        Host::try_start(serve(folder.path(), &[]).arg("--config").arg(config)).await.err().expect("it is refused")
    })
    .await;
}

#[tokio::test]
async fn replay_files() {
    const LARGEST: usize = 4 << 20;
    let replay = |steps| format!(r#"{{"format":1,"property":"a","steps":{steps}}}"#);
    let cases = [
        (replay(nest("[", "]", 100_000)), "recursion limit"),
        (replay(list("0", 100_000)), "steps"),
        (replay(list("[[[0]]]", LARGEST)), "values"),
    ];
    let folder = tempfile::tempdir().unwrap();
    let host = Host::start(folder.path()).await;
    assert_files_refused(&cases, async |file| {
        let mut suite = capped(env!("CARGO_BIN_EXE_selftest-conformance"), &[]);
        let output = bounded(suite.arg("replay").arg(file).args(["--winclaw", host.door.winclaw.base_url()]).output());
        let output = output.await.unwrap();
        assert_eq!(output.status.code(), Some(2), "{output:?}");
        String::from_utf8(output.stderr).unwrap()
    })
    .await;
}
