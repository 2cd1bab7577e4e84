use std::path::Path;
use std::process::Stdio;

use agentwire::spec::openbot::routes::ListPending;
#[cfg(unix)]
use agentwire::spec::openbot::routes::RunRoutine;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use crate::support::*;

pub fn agentwire(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_agentwire"));
    command.args(arguments).env_remove("AGENTWIRE_DATA_DIR").env_remove("AGENTWIRE_CONTROL_URL");
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    command
}

pub async fn serve(folder: &Path, options: &[&str]) -> (Child, Client) {
    serve_with(folder, options, &[]).await
}

pub async fn serve_with(folder: &Path, options: &[&str], variables: &[(&str, &str)]) -> (Child, Client) {
    let mut command = agentwire(&["serve", "--winclaw-port", "0", "--json"]);
    command.envs(variables.iter().copied());
    let mut child = command.args(options).arg("--data-dir").arg(folder).spawn().unwrap();
    let ready = BufReader::new(child.stdout.take().unwrap()).lines().next_line().await.unwrap().unwrap();
    (child, Client::new(serde_json::from_str(&ready).unwrap()))
}

#[cfg(unix)]
pub async fn send_signal(child: &Child, signal: &str) {
    outcome(Command::new("sh").arg("-c").arg(format!("kill -{signal} {}", child.id().unwrap()))).await.unwrap();
}

/// Standard output, or standard error if it fails.
async fn outcome(command: &mut Command) -> Result<String, String> {
    let output = command.output().await.unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

async fn ctl(folder: &Path, action: &[&str]) -> Result<String, String> {
    outcome(agentwire(&["ctl"]).args(action).arg("--data-dir").arg(folder)).await
}

#[tokio::test]
async fn what_was_accepted_survives_a_kill() {
    let folder = tempfile::tempdir().unwrap();
    let (mut child, client) = serve(folder.path(), &[]).await;
    client.send(&line(json!([forever()])), "caught").await;
    let queued = client.send("queued", "queued").await;
    child.kill().await.unwrap();
    assert!(ctl(folder.path(), &["conversations"]).await.is_err());
    let (_child, client) = serve(folder.path(), &[]).await;
    assert_eq!(client.send("again", "queued").await, queued);
    assert!(client.ended(&queued).await.answer.is_some());
}

#[tokio::test]
async fn ctl_finds_the_host_by_its_folder_or_its_url() {
    let folder = tempfile::tempdir().unwrap();
    assert!(ctl(folder.path(), &["conversations"]).await.unwrap_err().contains("not running"));
    let (_child, client) = serve(folder.path(), &[]).await;
    assert_eq!(ctl(folder.path(), &["local-scripts", "edsger", "ON"]).await.unwrap(), "");
    assert_eq!(client.openbot::<ListPending>(&["agent-3"]).send().await.unwrap().status(), 200);
    assert!(ctl(folder.path(), &["hide", "nobody"]).await.unwrap_err().contains("no such agent"));

    let control = client.ready.control.unwrap();
    let mut by_url = agentwire(&["ctl", "conversations"]);
    by_url.env("AGENTWIRE_CONTROL_URL", control.url).env("AGENTWIRE_CONTROL_TOKEN", control.token);
    assert_eq!(outcome(&mut by_url).await.unwrap(), "[]\n");
}

#[tokio::test]
async fn a_log_that_no_one_reads_holds_up_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let (_child, client) = serve(folder.path(), &["--log", "debug"]).await;
    for _ in 0..2000 {
        assert_eq!(client.openbot::<ListPending>(&["nobody"]).send().await.unwrap().status(), 404);
    }
}

#[cfg(unix)]
#[tokio::test]
async fn the_log_holds_no_secret_and_sigterm_cleans_up() {
    let folder = tempfile::tempdir().unwrap();
    let (child, client) = serve(folder.path(), &["--log", "trace"]).await;
    let tokens = [client.discovery().token, client.ready.control.clone().unwrap().token];
    let ask = json!([{ "ask": { "id": "pin", "question": "PRIVATE?", "secret": true } }, { "fail": "PRIVATE" }]);
    let delivery = client.send(&line(ask), "PRIVATE").await;
    for payload in [json!("PRIVATE"), json!(["PRIVATE"])] {
        client.openbot::<RunRoutine>(&[ADA, "routine-1"]).json(&json!({ "payload": payload })).send().await.unwrap();
    }
    client.task("PRIVATE", "PRIVATE").await.text().await.unwrap();
    let request = client.needed().await.prompts.remove(0).request_id;
    ctl(folder.path(), &["finish", ADA, &request, "PRIVATE"]).await.unwrap();
    assert_eq!(client.ended(&delivery).await.answer.unwrap(), "PRIVATE");

    send_signal(&child, "TERM").await;
    let output = child.wait_with_output().await.unwrap();
    let log = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success() && log.contains("routine-1"), "{log}");
    assert!(!log.contains("PRIVATE") && !tokens.iter().any(|token| log.contains(token)), "{log}");
    assert!(!folder.path().join("control.json").exists());
}

#[cfg(unix)]
#[tokio::test]
async fn what_serve_prints_can_be_pasted_whatever_the_path_and_the_proxy() {
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join("我的 \"data\" it's $HOME?#%20");
    let mut child = agentwire(&["serve", "--winclaw-port", "0", "--data-dir"]).arg(folder).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut pasted = String::new();
    while !pasted.contains("curl") {
        pasted += &(lines.next_line().await.unwrap().unwrap() + "\n");
    }
    let mut shell = Command::new("sh");
    shell.arg("-ec").arg(pasted + r#""$0" ctl agent-history agent-1"#).arg(env!("CARGO_BIN_EXE_agentwire"));
    let proxy = wiremock::MockServer::start().await;
    let output = outcome(shell.env("http_proxy", proxy.uri()).env("no_proxy", "").env("NO_PROXY", "")).await.unwrap();
    assert!(proxy.received_requests().await.unwrap().is_empty());
    assert!(output.contains("Ada") && output.contains("waits"), "{output}");
}

#[cfg(unix)]
#[tokio::test]
async fn a_hangup_cleans_up_unless_the_host_runs_under_nohup() {
    let folder = tempfile::tempdir().unwrap();
    for (wrapper, is_stopped) in [("trap '' HUP;", false), ("", true)] {
        let script = format!(r#"{wrapper} exec "$0" serve --json --winclaw-port 0 --data-dir "$1""#);
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_agentwire")]).arg(folder.path()).stdout(Stdio::piped());
        let mut child = shell.kill_on_drop(true).spawn().unwrap();
        BufReader::new(child.stdout.take().unwrap()).lines().next_line().await.unwrap();
        send_signal(&child, "HUP").await;
        if !is_stopped {
            ctl(folder.path(), &["conversations"]).await.unwrap();
            send_signal(&child, "QUIT").await;
        }
        assert!(child.wait().await.unwrap().success());
        assert!(!["control.json", "automation/token"].iter().any(|file| folder.path().join(file).exists()));
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_tilde_is_the_home_folder_in_flags_and_configs() {
    let home = tempfile::tempdir().unwrap();
    std::fs::create_dir(home.path().join("docs")).unwrap();
    std::fs::write(home.path().join("docs/a.md"), "apple").unwrap();
    std::fs::write(home.path().join("my.toml"), "knowledge = [{ id = 'config', folder = '~/docs' }]").unwrap();
    let options = ["--config=~/my.toml", "--knowledge=flag=~/docs"];
    let (_child, client) = serve_with(Path::new("~/data"), &options, &[("HOME", home.path().to_str().unwrap())]).await;
    for id in ["config", "flag"] {
        assert_has(
            &client.result(json!({ "prompt": "apple", "engine": "rag", "config_id": id })).await.unwrap(),
            &["a.md"],
        );
    }
    assert!(home.path().join("data/agentwire.db").exists());
}
