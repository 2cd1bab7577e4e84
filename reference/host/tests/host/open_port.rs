use std::fs;

use agentwire::spec::winclaw::routes::CancelTask;
use serde_json::json;
use tempfile::tempdir;

use crate::support::*;

async fn status(client: &Client, token: &str) -> u16 {
    let request = client.winclaw::<CancelTask>().bearer_auth(token).json(&json!({ "request_id": "none" }));
    request.send().await.unwrap().status().as_u16()
}

#[tokio::test]
async fn a_token_is_wanted_if_the_config_says_so_and_it_outlasts_a_restart() {
    let folder = tempdir().unwrap();
    let (host, client) = configured(&folder, "winclaw_admits = 'token'").await;
    let token = fs::read_to_string(folder.path().join("data/winclaw-token")).unwrap();
    assert_eq!((status(&client, "").await, status(&client, "wrong").await), (401, 401));
    host.stop().await;
    let (_host, client) = configured(&folder, "winclaw_admits = 'token'").await;
    assert_eq!(status(&client, &token).await, 200);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn another_user_is_refused_once_anything_real_stands_behind_the_port() {
    use agentwire::spec::Route;

    const NOBODY: u32 = 65534;
    const AGENT: &str = "engine = 'a'\nengines.acp.a.command = 'a'";
    let opted_out = format!("winclaw_admits = 'anyone'\n{AGENT}");
    let documents = "knowledge = [{ id = 'a', folder = '.' }]";
    for (config, expected) in [("", "200"), (AGENT, "403"), (documents, "403"), (&opted_out, "200")] {
        let folder = tempdir().unwrap();
        let (_host, client) = configured(&folder, config).await;
        assert_eq!(status(&client, "").await, 200);
        let mut curl = tokio::process::Command::new("curl");
        curl.uid(NOBODY).current_dir("/").args(["-qs", "--noproxy", "*", "-o", "/dev/null", "-w", "%{http_code}"]);
        curl.args(["-H", "Content-Type: application/json", "-d", r#"{"request_id": "none"}"#]);
        match curl.arg(client.ready.winclaw_url.clone().unwrap() + CancelTask::INFO.path).output().await {
            Ok(output) => assert_eq!(String::from_utf8_lossy(&output.stdout), expected, "{config}"),
            Err(error) => eprintln!("not tried as a second user, which takes root and curl: {error}"),
        }
    }
}
