use std::fs;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use agentwire_spec::winclaw::routes::{CancelTask, StreamTask};
use agentwire_spec::winclaw::{BASE_URL_VARIABLE, EVENT_STREAM};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::{Child, Command};
use wiremock::{MockServer, ResponseTemplate};

use crate::support::{Ran, bodies, route, run, success, until};

const FORMAT_1: &[u8] = include_bytes!("../format-1/agent_cron.db");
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
        command.env(BASE_URL_VARIABLE, self.server.uri().replace("127.0.0.1", "localhost") + "//");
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
}

fn stream(events: &[&str]) -> ResponseTemplate {
    ResponseTemplate::new(200).set_body_raw(events.concat(), EVENT_STREAM)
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
async fn a_bad_job_is_refused_with_the_cause() {
    let cron = Cron::on(hang()).await;
    cron.add("a", "0 0 25 * * *", &[]).await.failed(2, "hour");
    cron.add("a", EACH_SECOND, &["--tz", "UTC+8"]).await.failed(2, "no such time zone");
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
    command.env(BASE_URL_VARIABLE, format!("http://{}", deaf.local_addr().unwrap()));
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

#[tokio::test]
async fn a_folder_of_format_1_opens() {
    let cron = Cron::on(stream(&[STARTED, DONE])).await;
    fs::write(cron.database(), FORMAT_1).unwrap();
    let jobs = cron.job(&["list", "--json"]).await.json();
    assert_eq!(
        [&jobs[0]["name"], &jobs[0]["tz"], &jobs[1]["config_id"]],
        ["morning-report", "Asia/Shanghai", "handbook"]
    );
    assert_eq!((&jobs[1]["paused"], &jobs[1]["metadata"]), (&json!(true), &json!({ "source": "cron" })));
    assert_eq!(cron.job(&["run", "morning-report"]).await.code, 0);
    let contents: Vec<_> = cron.logs("morning-report").await.iter().map(|run| run["content"].clone()).collect();
    assert_eq!(contents, ["Noted.", "我是"]);
    assert_eq!(cron.logs("slow").await[0]["outcome"], "missed");
}

#[tokio::test]
async fn a_newer_or_damaged_store_is_refused_untouched() {
    // SQLite keeps `user_version` in bytes 60 to 63.
    let newer = [&FORMAT_1[..63], &[2], &FORMAT_1[64..]].concat();
    let torn = [&FORMAT_1[..FORMAT_1.len() - 4096], &[0xff; 4096]].concat();
    let cut = &FORMAT_1[..FORMAT_1.len() / 2];
    for (bytes, cause) in
        [(&*newer, "format 2"), (&torn, "damaged"), (cut, "damaged"), (b"", "damaged"), (b"{}\n", "damaged")]
    {
        let cron = Cron::on(hang()).await;
        fs::write(cron.database(), bytes).unwrap();
        cron.add("a", EACH_SECOND, &[]).await.failed(1, cause);
        run(cron.command(&["daemon"]), b"").await.failed(1, cause);
        assert!(fs::read(cron.database()).unwrap() == bytes && fs::read_dir(cron.home.path()).unwrap().count() == 1);
    }
}

#[tokio::test]
async fn damage_deep_in_a_log_is_found_by_whoever_reads_it() {
    let answer = json!({ "type": "done", "content": "long".repeat(8192), "assistant_message_id": "m" });
    let cron = Cron::on(stream(&[STARTED, &format!("data: {answer}\n\n")])).await;
    cron.add("a", "@yearly", &[]).await;
    assert_eq!(cron.job(&["run", "a"]).await.code, 0);
    let mut bytes = fs::read(cron.database()).unwrap();
    let inside_the_answer = |page: &&mut [u8]| page[4..].windows(4).filter(|word| word == b"long").count() > 1000;
    bytes.chunks_mut(4096).filter(inside_the_answer).for_each(|page| page.fill(0xff));
    fs::write(cron.database(), &bytes).unwrap();

    assert_eq!(cron.job(&["list"]).await.code, 0);
    cron.job(&["logs", "a"]).await.failed(1, "damaged");
    cron.job(&["remove", "a"]).await.failed(1, "damaged");
    run(cron.command(&["daemon"]), b"").await.failed(1, "damaged");
    assert!(fs::read(cron.database()).unwrap() == bytes);
}
