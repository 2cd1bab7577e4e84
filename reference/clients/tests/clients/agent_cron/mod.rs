#[cfg(target_os = "linux")]
mod limits;
mod store;

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use agentwire_spec::winclaw::routes::{CancelTask, StreamTask};
use agentwire_spec::winclaw::{BASE_URL_VARIABLE, EVENT_STREAM, TOKEN_VARIABLE};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::{Child, Command};
use wiremock::{MockServer, ResponseTemplate};

use crate::support::{HOME, Ran, TOKEN, bodies, route, run, success, until};

const EACH_SECOND: &str = "* * * * * *";
const STARTED: &str = concat!(
    r#"data: {"type": "task", "topic_id": "t", "conversation_id": "c", "user_message_id": "u", "request_id": "r"}"#,
    "\n\n",
    r#"data: {"type": "content", "content": "我"}"#,
    "\n",
);
const DONE: &str = "data: {\"type\": \"done\", \"content\": \"我是\", \"assistant_message_id\": \"m\"}\n\n";

struct Cron {
    server: MockServer,
    home: TempDir,
}

impl Cron {
    async fn on(reply: ResponseTemplate) -> Self {
        let server = MockServer::builder().start().await;
        route::<StreamTask>(&[]).respond_with(reply).mount(&server).await;
        let cancelled = success::<CancelTask>(json!({ "success": true, "request_id": "r" }));
        route::<CancelTask>(&[]).respond_with(cancelled).mount(&server).await;
        Self { server, home: tempfile::Builder::new().prefix("任务 'folder'").tempdir().unwrap() }
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_agent_cron"));
        command.args(arguments).env("AGENT_CRON_HOME", self.home.path()).env("TZ", "UTC").kill_on_drop(true);
        command
            .env(BASE_URL_VARIABLE, self.server.uri().replace("127.0.0.1", "localhost") + "//")
            .env(TOKEN_VARIABLE, TOKEN);
        command
    }

    async fn job(&self, arguments: &[&str]) -> Ran {
        run(self.command(&[&["job"], arguments].concat()), b"").await
    }

    async fn add(&self, name: &str, cron: &str, more: &[&str]) -> Ran {
        self.job(&[&["add", "--name", name, "--cron", cron, "--prompt", name], more].concat()).await
    }

    fn daemon(&self) -> Child {
        self.command(&["daemon"]).stderr(Stdio::null()).spawn().unwrap()
    }

    async fn logs(&self, name: &str) -> Vec<Value> {
        serde_json::from_value(self.job(&["logs", name, "--json"]).await.json()).unwrap()
    }

    async fn run_that(&self, name: &str, outcome: &str) -> Value {
        until(async || self.logs(name).await.into_iter().find(|run| run["outcome"] == outcome)).await
    }

    async fn tasks(&self) -> Vec<Value> {
        bodies::<StreamTask>(&self.server, &[]).await
    }

    fn database(&self) -> PathBuf {
        self.home.path().join("agent_cron.db")
    }

    /// Whether any file of the folder holds `text`.
    fn keeps(&self, text: &str) -> bool {
        // A journal may go at any time, and Windows lets no one read a held lock.
        let mut files = std::fs::read_dir(self.home.path()).unwrap().flat_map(|file| std::fs::read(file?.path()));
        files.any(|bytes| bytes.windows(text.len()).any(|piece| piece == text.as_bytes()))
    }
}

fn stream(events: &[&str]) -> ResponseTemplate {
    ResponseTemplate::new(200).set_body_raw(events.concat(), EVENT_STREAM)
}

fn event(json: Value) -> String {
    format!("data: {json}\n\n")
}

fn done(content: &str) -> ResponseTemplate {
    stream(&[STARTED, &event(json!({ "type": "done", "content": content, "assistant_message_id": "m" }))])
}

fn hang() -> ResponseTemplate {
    stream(&[]).set_delay(Duration::from_secs(3600))
}

#[tokio::test]
async fn the_example_of_the_vendors_page_runs() {
    let cron = Cron::on(stream(&[STARTED, DONE])).await;
    let example =
        ["add", "--type", "external_task", "--name", "morning-report", "--cron", "0 0 9 * * 1-5", "--prompt", "请总结"];
    assert_eq!(cron.job(&example).await.out.matches("09:00:00").count(), 3);
    cron.job(&example).await.failed(1, "already");
    assert_eq!(cron.job(&["run", "morning-report"]).await.out, "我是\n");
    let task = &cron.tasks().await[0];
    assert_eq!([&task["prompt"], &task["engine"], &task["config_id"]], ["请总结", "pc_manager", "default"]);
    let run = &cron.logs("morning-report").await[0];
    assert_eq!(
        [&run["outcome"], &run["request_id"], &run["content"], &run["assistant_message_id"]],
        ["succeeded", "r", "我是", "m"]
    );
    assert!(cron.job(&["logs", "morning-report"]).await.out.contains("  assistant_message_id  m\n"));
}

#[tokio::test]
async fn a_job_keeps_its_zone_and_its_settings() {
    let cron = Cron::on(stream(&[STARTED, DONE])).await;
    let mut add =
        cron.command(&["job", "add", "--name", "a", "--cron", "0 9 * * *", "--prompt", "-", "--engine", "rag"]);
    add.args(["--config-id", "handbook", "--metadata", r#"{"traceId": 1}"#]).env("TZ", "Asia/Shanghai");
    run(add, "\u{feff}- list\r\n".as_bytes()).await;
    assert!(
        cron.job(&["show", "a", "--json"]).await.json()["next_runs"][0].as_str().unwrap().ends_with("T09:00:00+08:00")
    );
    cron.job(&["run", "a"]).await;
    let task = &cron.tasks().await[0];
    assert_eq!([&task["prompt"], &task["engine"], &task["config_id"]], ["- list\r\n", "rag", "handbook"]);
    assert_eq!(task["metadata"], json!({ "traceId": 1 }));
}

#[tokio::test]
async fn flags_and_variables_are_taken_as_people_type_them() {
    let cron = Cron::on(stream(&[STARTED, DONE])).await;
    cron.add("east", "0 22-2/9 * * FRI-MON", &["--tz", "UTC+8", "--engine", "RAG", "--timeout", "300"]).await;
    cron.add("west", "@DAILY", &["--tz", "-05:30", "--type", "External_Task", "--timeout", "5M"]).await;
    let jobs = cron.job(&["list", "--json"]).await.json();
    for (job, time) in [(&jobs[0], "T22:00:00+08:00"), (&jobs[1], "T00:00:00-05:30")] {
        assert!(job["next_runs"][0].as_str().unwrap().ends_with(time) && job["timeout_seconds"] == 300.0, "{job}");
    }
    for name in ["localhost", "127.0.0.1"] {
        let mut command = cron.command(&["job", "run", "east"]);
        command.env(BASE_URL_VARIABLE, format!("{name}:{}", cron.server.address().port()));
        command.env(HOME, cron.home.path()).env("AGENT_CRON_HOME", "~/");
        assert_eq!(run(command, b"").await.out, "我是\n");
    }
    assert_eq!(cron.tasks().await[0]["engine"], "rag");
}

#[tokio::test]
async fn a_token_that_the_host_repeats_is_neither_shown_nor_stored() {
    let (head, tail) = TOKEN.split_at(12);
    let pieces = [head, tail].map(|piece| event(json!({ "type": "content", "content": piece }))).concat();
    let escaped_across_the_cut = format!(r#"{{"error": "{}{}"}}"#, ".".repeat(985), TOKEN.replace('y', r"\u0079"));
    for reply in [
        done(TOKEN),
        stream(&[STARTED, &pieces]),
        stream(&[STARTED, &event(json!({ "type": "error", "message": TOKEN }))]),
        stream(&[STARTED, &event(json!(TOKEN))]),
        ResponseTemplate::new(401).set_body_string(escaped_across_the_cut),
    ] {
        let cron = Cron::on(reply).await;
        cron.add("a", "@yearly", &[]).await;
        let ran = cron.job(&["run", "a", "--json"]).await;
        assert!(ran.out.contains("[token]") && cron.keeps("[token]") && !cron.keeps(head), "{ran:?}");
    }
}

#[tokio::test]
async fn a_bad_job_is_refused_with_the_cause() {
    let cron = Cron::on(hang()).await;
    cron.add("a", "0 0 25 * * *", &[]).await.failed(2, "hour");
    cron.add("a", EACH_SECOND, &["--tz", "UTC+80"]).await.failed(2, "no such time zone");
    cron.add("a", "*/90 * * * *", &[]).await.failed(2, "no step can be larger");
    cron.add("a", EACH_SECOND, &["--metadata", "[]"]).await.failed(2, "expected a map");
    cron.job(&["logs", "a"]).await.failed(1, "no job named");
}

#[tokio::test]
async fn a_failed_run_is_logged_with_its_cause() {
    let error = "data: {\"type\": \"error\", \"message\": \"no model\"}\n\n";
    for (reply, cause, content) in [
        (stream(&[STARTED]), "neither `done` nor `error`", json!("我")),
        (stream(&[STARTED, &DONE[..20]]), "ended before", json!("我")),
        (stream(&[STARTED, error]), "no model", json!("我")),
        (ResponseTemplate::new(404).set_body_string(error), "404 Not Found: no model", Value::Null),
        (ResponseTemplate::new(502).set_body_string("<h1>\n  Down</h1>"), "502 Bad Gateway: <h1> Down", Value::Null),
    ] {
        let cron = Cron::on(reply).await;
        cron.add("a", EACH_SECOND, &[]).await;
        cron.job(&["run", "a"]).await.failed(1, cause);
        let run = cron.run_that("a", "failed").await;
        assert!(run["error"].as_str().unwrap().contains(cause) && run["content"] == content, "{run}");
        assert_eq!(cron.tasks().await.len(), 1);
    }
}

#[tokio::test]
async fn a_host_that_is_down_is_a_failed_run() {
    let cron = Cron::on(hang()).await;
    cron.add("a", EACH_SECOND, &[]).await;
    let deaf = tokio::net::TcpSocket::new_v4().unwrap();
    deaf.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let mut command = cron.command(&["job", "run", "a"]);
    command.env(BASE_URL_VARIABLE, format!("me:{TOKEN}@{}", deaf.local_addr().unwrap())).env_remove(TOKEN_VARIABLE);
    run(command, b"").await.failed(1, "WinClaw is not running");
    assert_eq!(cron.logs("a").await[0]["outcome"], "failed");
}

#[tokio::test]
async fn a_timeout_cancels_the_task() {
    let cron = Cron::on(hang()).await;
    cron.add("a", EACH_SECOND, &["--timeout", "50ms"]).await;
    cron.job(&["run", "a"]).await.failed(1, "timeout");
    let run = cron.run_that("a", "timed_out").await;
    assert_eq!(bodies::<CancelTask>(&cron.server, &[]).await, [json!({ "request_id": run["request_id"] })]);
}

#[tokio::test]
async fn the_one_daemon_follows_changes() {
    let cron = Cron::on(stream(&[STARTED, DONE])).await;
    let _daemon = cron.daemon();
    cron.add("first", EACH_SECOND, &[]).await;
    cron.run_that("first", "succeeded").await;
    run(cron.command(&["daemon"]), b"").await.failed(1, "another daemon");
    cron.job(&["pause", "first"]).await;
    let runs = cron.logs("first").await.len();
    cron.add("marker", EACH_SECOND, &[]).await;
    cron.run_that("marker", "succeeded").await;
    assert_eq!(cron.logs("first").await.len(), runs);
    cron.job(&["resume", "first"]).await;
    until(async || (cron.logs("first").await.len() > runs).then_some(())).await;
}

#[tokio::test]
async fn a_hung_run_is_not_overlapped_and_a_kill_does_not_repeat_it() {
    let cron = Cron::on(hang()).await;
    cron.add("a", EACH_SECOND, &[]).await;
    let mut daemon = cron.daemon();
    cron.run_that("a", "skipped").await;
    cron.job(&["run", "a"]).await.failed(1, "running already");
    let first = until(async || cron.tasks().await.pop()).await;
    daemon.kill().await.unwrap();
    assert_eq!(cron.run_that("a", "interrupted").await["request_id"], first["request_id"]);

    let _daemon = cron.daemon();
    let second = cron.run_that("a", "running").await;
    let times: Vec<_> = cron.logs("a").await.iter().map(|run| run["time"].to_string()).collect();
    assert!(times.is_sorted_by(|earlier, later| earlier < later), "{times:?}");
    cron.job(&["remove", "a"]).await;
    let cancel = until(async || bodies::<CancelTask>(&cron.server, &[]).await.pop()).await;
    assert_eq!(cancel["request_id"], second["request_id"]);
    assert!(cron.tasks().await.len() <= 2);
}
