use agentwire::Host;
use agentwire::spec::openbot::routes::ReadDelivery;
use agentwire::spec::openbot::{Delivery, DeliveryStatus};
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};
use wiremock::matchers::{any, body_string_contains, header, path};
use wiremock::{Mock, MockServer, Request, ResponseTemplate};

use crate::command::serve_with;
use crate::support::*;

const OPENING: &str = "data: {\"choices\":[{\"delta\":{\"reasoning_content\":\"hmm\",\"content\":\"Hel\"}}]}\r\n\r\n";

fn stream(rest: &str) -> ResponseTemplate {
    ResponseTemplate::new(200).set_body_raw(format!(": hello\n\n{OPENING}{rest}"), "text/event-stream")
}

fn hello() -> ResponseTemplate {
    stream("data: {\"choices\":[{\"delta\":{\"content\":\"lo\"},\"finish_reason\":\"stop\"}]}\n\ndata: [DONE]\n\n")
}

fn refusal(status: u16, message: &str) -> ResponseTemplate {
    ResponseTemplate::new(status).set_body_json(json!({ "error": { "message": message } }))
}

struct Rig {
    provider: MockServer,
    client: Client,
    _host: (Host, TempDir),
}

impl Rig {
    async fn new(more: &str) -> Self {
        let (provider, folder) = (MockServer::start().await, tempdir().unwrap());
        Mock::given(path("/v1/chat/completions")).respond_with(hello()).with_priority(9).mount(&provider).await;
        let engine = format!("url = '{}/v1/'\nmodel = 'small'\nkey_variable = 'UNSET_KEY'", provider.uri());
        let config = format!("engine = 'c'\nknowledge = [{{ id = 'handbook' }}]\n[engines.chat.c]\n{engine}\n{more}");
        let (host, client) = configured(&folder, &config).await;
        Self { provider, client, _host: (host, folder) }
    }

    async fn last_request(&self) -> Value {
        self.provider.received_requests().await.unwrap().pop().unwrap().body_json().unwrap()
    }

    async fn last_messages(&self) -> Vec<String> {
        let request = self.last_request().await;
        request["messages"].as_array().unwrap().iter().map(|it| it["content"].as_str().unwrap().into()).collect()
    }
}

#[tokio::test]
async fn a_task_passes_its_options_and_history_on() {
    let rig = Rig::new("instructions = 'Be brief.'").await;
    let events = rig.client.whole_task(json!({ "prompt": "one", "conversation_id": "c" })).await;
    assert_eq!(Vec::from_iter(events[2..].iter().map(|event| &event["content"])), ["hmm", "Hel", "lo", "Hello"]);
    assert_eq!(rig.last_request().await["model"], "small");
    let second = json!({
        "prompt": "two", "conversation_id": "c", "include_history": false,
        "model_override": "big", "temperature": 0.5, "max_tokens": 7,
    });
    rig.client.result(second).await.unwrap();
    let request = rig.last_request().await;
    assert_eq!(json!([request["model"], request["temperature"], request["max_tokens"]]), json!(["big", 0.5, 7]));
    assert_eq!(rig.last_messages().await, ["Be brief.", "one", "Hello", "two"]);
}

#[tokio::test]
async fn history_that_outgrows_the_model_is_cut_oldest_first_and_one_long_message_fails_alone() {
    let rig = Rig::new("").await;
    let is_long = |request: &Request| request.body.iter().filter(|&&byte| byte == b'#').count() > 4;
    Mock::given(is_long).respond_with(refusal(400, "exceeds the context size")).mount(&rig.provider).await;
    for text in ["a##", "b##", "c##"] {
        assert_eq!(rig.client.turn(text).await.status, DeliveryStatus::Completed);
    }
    assert_eq!(rig.last_messages().await, ["b##", "Hello", "c##"]);
    assert_has(&rig.client.turn("#####").await.error.unwrap(), &["exceeds the context size"]);
    rig.client.turn("d").await;
    assert_eq!(rig.last_messages().await, ["b##", "Hello", "c##", "Hello", "d"]);
}

#[tokio::test]
async fn each_failure_of_a_provider_ends_one_turn_with_its_reason() {
    let rig = Rig::new("").await;
    for (prompt, reply, reason) in [
        ("p1", refusal(401, "bad key"), "401 Unauthorized: bad key. Put a valid key in UNSET_KEY"),
        ("p2", refusal(500, "on fire"), "500 Internal Server Error: on fire"),
        ("p3", refusal(429, "slow down"), "429 Too Many Requests: slow down"),
        ("p4", refusal(429, "quota").insert_header("retry-after", "3600"), "resets in 1h"),
        ("p5", stream("data: {\"choi"), "cut its stream"),
        ("p6", stream("data: {\"error\":{\"message\":\"lost\"}}\n\n"), "mid-answer: lost"),
        ("p7", ResponseTemplate::new(200).set_body_string("<html>"), "sent no stream"),
    ] {
        Mock::given(body_string_contains(prompt)).respond_with(reply).mount(&rig.provider).await;
        let task = |prompt| rig.client.result(json!({ "prompt": prompt, "conversation_id": "c" }));
        assert_has(&task(prompt).await.unwrap_err(), &[reason]);
        assert_eq!(task("next").await.unwrap(), "Hello");
    }
}

#[tokio::test]
async fn a_passing_failure_is_tried_again() {
    let rig = Rig::new("").await;
    Mock::given(any()).respond_with(refusal(503, "loading")).up_to_n_times(1).mount(&rig.provider).await;
    assert_eq!(rig.client.turn("hi").await.answer.unwrap(), "Hello");
}

#[tokio::test]
async fn a_limit_with_a_reset_time_holds_an_agents_work() {
    let rig = Rig::new("").await;
    Mock::given(any()).respond_with(refusal(429, "quota").insert_header("retry-after", "1")).mount(&rig.provider).await;
    let id = rig.client.send("hi", "1").await;
    let held = eventually(async || {
        let read = rig.client.openbot::<ReadDelivery>(&[ADA, &id]).send().await.unwrap();
        Some(read.json::<Delivery>().await.unwrap()).filter(|it| it.status == DeliveryStatus::Queued)
    });
    assert_has(&held.await.error.unwrap(), &["quota"]);
    Mock::given(any()).respond_with(hello()).with_priority(1).mount(&rig.provider).await;
    assert_eq!(rig.client.ended(&id).await.answer.unwrap(), "Hello");
}

#[tokio::test]
async fn the_key_is_sent_and_never_repeated() {
    let (provider, folder) = (MockServer::start().await, tempdir().unwrap());
    Mock::given(header("authorization", "Bearer hush"))
        .respond_with(refusal(401, "hush is wrong"))
        .mount(&provider)
        .await;
    let (_child, client) =
        serve_with(folder.path(), &["--chat-url", &provider.uri()], &[("OPENAI_API_KEY", "hush\n")]).await;
    assert_has(&client.turn("hi").await.error.unwrap(), &["[redacted] is wrong"]);
}

#[tokio::test]
async fn rag_gives_a_model_the_passages_and_history_only_if_asked() {
    let rig = Rig::new("").await;
    let ask = |prompt: &str, history: bool| {
        rig.client
            .result(json!({ "prompt": prompt, "engine": "rag", "conversation_id": "c", "include_history": history }))
    };
    assert_eq!(ask("What may a hotel cost?", true).await.unwrap(), "Hello\n\nSources:\n[1] expenses.md");
    assert_has(&rig.last_messages().await[0], &["140 euros", "What may a hotel cost?"]);
    ask("And why?", true).await.unwrap();
    assert_has(&rig.last_messages().await[2], &["140 euros", "And why?"]);
    ask("When do we deploy?", false).await.unwrap();
    assert_eq!(rig.last_messages().await.len(), 1);
    assert_has(&ask("And why?", false).await.unwrap(), &["Nothing was found"]);
}
