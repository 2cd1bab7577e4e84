use agentwire::spec::control::ACTIONS_PATH;
use agentwire::spec::openbot::routes::{ListAgents, SendMessage};
use agentwire::spec::winclaw::routes::StreamTask;
use agentwire::spec::{JSON, Route, limits};
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::support::*;

/// Writes all of a request and closes its side before it reads, as simple clients do.
async fn send_raw(client: &Client, headers: &str, body: &[u8]) -> String {
    let discovery = client.discovery();
    let (address, path) = (discovery.url.trim_start_matches("http://"), SendMessage::INFO.path_to(&[ADA]));
    let head = format!(
        "POST {path} HTTP/1.1\r\nHost: {address}\r\nAuthorization: Bearer {}\r\nContent-Type: {JSON}\r\n{headers}\r\n\r\n",
        discovery.token
    );
    let mut socket = TcpStream::connect(address).await.unwrap();
    socket.write_all(&[head.as_bytes(), body].concat()).await.unwrap();
    socket.shutdown().await.unwrap();
    let mut reply = String::new();
    socket.read_to_string(&mut reply).await.unwrap();
    reply["HTTP/1.1 ".len()..].to_owned()
}

#[tokio::test]
async fn every_refusal_of_a_huge_body_can_be_read() {
    let (_host, client, _folder) = demo().await;
    let body = vec![b' '; 32 << 20];
    let length = format!("Content-Length: {}", body.len());
    assert!(send_raw(&client, &length, &body).await.starts_with("413"));
    assert!(send_raw(&client, &format!("{length}\r\nOrigin: null"), &body).await.starts_with("403"));
    let chunked = [format!("{:x}\r\n", body.len()).as_bytes(), &body, b"\r\n0\r\n\r\n"].concat();
    assert!(send_raw(&client, "Transfer-Encoding: chunked", &chunked).await.starts_with("413"));
}

#[tokio::test]
async fn a_body_counts_only_if_it_is_whole() {
    let (_host, client, _folder) = demo().await;
    let body = br#"{"text": "hello", "clientMessageId": "key"}"#;
    for (declared, status) in [(body.len() + 1, "400"), (limits::BODY_BYTES + 1, "413"), (body.len(), "202")] {
        let reply = send_raw(&client, &format!("Content-Length: {declared}"), body).await;
        assert!(reply.starts_with(status), "{reply}");
    }
}

#[tokio::test]
async fn a_refused_task_is_an_event_unless_json_is_asked_for() {
    let (_host, client, _folder) = demo().await;
    let request = || client.winclaw::<StreamTask>().json(&json!({}));
    let event = events(&request().send().await.unwrap().text().await.unwrap()).remove(0);
    assert_eq!((&event["error"], &event["code"]), (&json!("`prompt` is required."), &json!("bad_request")));
    assert_eq!(request().header(ACCEPT, JSON).send().await.unwrap().json::<Value>().await.unwrap(), event);
    let huge = request().header(CONTENT_TYPE, JSON).body(vec![b' '; limits::TASK_BODY_BYTES + 1]);
    assert_eq!(huge.send().await.unwrap().status(), 413);
}

#[tokio::test]
async fn each_token_opens_its_own_port_alone() {
    let (_host, client, _folder) = demo().await;
    let (control, openbot) = (client.ready.control.as_ref().unwrap(), client.discovery());
    let action = json!({ "action": "conversations" });
    let act = |url: &str, token| client.http.post(format!("{url}{ACTIONS_PATH}")).bearer_auth(token).json(&action);
    let list = client.http.get(openbot.url.clone() + ListAgents::INFO.path).bearer_auth(&control.token);
    for (request, status) in [
        (act(&control.url, &control.token), 200),
        (act(&control.url, &control.token).header("origin", "null"), 403),
        (act(&control.url, &control.token).body("{}"), 400),
        (act(&control.url, &openbot.token), 401),
        (act(&openbot.url, &openbot.token), 404),
        (
            client
                .http
                .post(control.url.clone() + ACTIONS_PATH)
                .header("authorization", format!("bearer {}", control.token))
                .json(&action),
            200,
        ),
        (list, 401),
    ] {
        assert_eq!(request.send().await.unwrap().status(), status);
    }
}

#[tokio::test]
async fn the_demo_world_answers_plain_prompts() {
    let (_host, client, _folder) = demo().await;
    assert!(client.turn("Hello").await.answer.unwrap().contains("scripted"));
    client.send("Ask me which build to run", "2").await;
    let question = client.needed().await.prompts.remove(0).questions.remove(0);
    assert_eq!(question.options.unwrap()[0].label, "Debug");
}
