//! What the console's page is given. `cargo xtask interop console` tries the page itself.

use agentwire::Host;
use agentwire::spec::control::ACTIONS_PATH;
use reqwest::RequestBuilder;
use serde_json::{Value, json};

use crate::support::*;

/// The console's URL, and what a link to it holds.
async fn console(host: &Host) -> (String, String) {
    let link = act(host, json!({ "action": "console" })).await.unwrap();
    let (url, key) = link.as_str().unwrap().split_once("/#key=").unwrap();
    (url.into(), key.into())
}

async fn turns(host: &Host, client: &Client, subject: Value) -> Value {
    let (url, key) = console(host).await;
    let query = json!({ "subject": subject, "most": { "turns": 9, "conversations": 9, "entries": 9 } });
    let view = client.http.post(url + "/view").bearer_auth(key).json(&query).send().await.unwrap();
    view.json::<Value>().await.unwrap()["history"]["turns"].take()
}

#[tokio::test]
async fn only_its_own_page_with_its_own_key_gets_in() {
    let (host, client, _folder) = demo().await;
    let ((url, key), control) = (console(&host).await, client.ready.control.clone().unwrap());
    let status = async |request: RequestBuilder| request.send().await.unwrap().status().as_u16();
    let post = |url: String, action: &str| client.http.post(url).json(&json!({ "action": action }));
    let clear = || post(format!("{url}/act"), "clear-journal");

    assert_eq!(status(clear().bearer_auth(&key).header("origin", &url)).await, 200);
    for origin in ["null", "https://example.com", &control.url] {
        assert_eq!(status(clear().bearer_auth(&key).header("origin", origin)).await, 403);
    }
    assert_eq!(status(client.http.get(&url).header("host", "rebound.example")).await, 403);
    assert_eq!(status(clear()).await, 401);
    assert_eq!(status(clear().bearer_auth(client.discovery().token)).await, 401);
    assert_eq!(status(post(format!("{url}/act"), "reset").bearer_auth(&key)).await, 403);
    assert_eq!(status(post(control.url.clone() + ACTIONS_PATH, "agents").bearer_auth(&key)).await, 401);

    let page = client.http.get(&url).send().await.unwrap();
    assert!(page.headers()["content-security-policy"].to_str().unwrap().contains("frame-ancestors 'none'"));
    assert!(!page.text().await.unwrap().contains(&key));
}

#[tokio::test]
async fn reasoning_and_tool_calls_of_both_apis_are_kept_up_to_a_limit() {
    let (host, client, _folder) = demo().await;
    let steps = json!([{ "think": "a" }, { "think": "b" }, { "tool": { "name": "ls", "output": "c" } }]);
    client.turn(&line(steps)).await;
    let flood = json!([{ "repeat": { "times": 100_000, "steps": [{ "think": "0123456789" }] } }]);
    client.task("t", &line(flood)).await.text().await.unwrap();
    act(&host, json!({ "action": "restart" })).await.unwrap();

    let activity = &turns(&host, &client, json!({ "agent": ADA })).await[0]["activity"];
    assert_eq!([&activity[0]["text"], &activity[1]["name"], &activity[1]["output"]], ["ab", "ls", "c"]);
    let activity = &turns(&host, &client, json!({ "conversation": "t" })).await[0]["activity"];
    assert!(activity[1]["kind"] == "more" && activity.to_string().len() < 100_000);
}

#[tokio::test]
async fn a_link_works_once_unless_the_host_is_scripted() {
    for (config, second_use) in [("", 200), ("knowledge = [{ id = 'real', folder = '.' }]", 401)] {
        let folder = tempfile::tempdir().unwrap();
        let (host, client) = configured(&folder, config).await;
        let ((url, ticket), (_, another)) = (console(&host).await, console(&host).await);
        let enter = |ticket: &str| client.http.post(format!("{url}/enter")).json(&json!({ "ticket": ticket })).send();
        let clear = |key: &str| {
            client.http.post(format!("{url}/act")).json(&json!({ "action": "clear-journal" })).bearer_auth(key).send()
        };

        assert_eq!(enter("wrong").await.unwrap().status(), 401);
        let key: String = enter(&ticket).await.unwrap().json().await.unwrap();
        assert_eq!(clear(&key).await.unwrap().status(), 200);
        assert_eq!(enter(&ticket).await.unwrap().status(), second_use);
        assert_eq!(clear(&ticket).await.unwrap().status(), second_use);
        assert_eq!(enter(&another).await.unwrap().status(), 200);
    }
}
