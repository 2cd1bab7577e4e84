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

fn events_of(choices: &[Value]) -> String {
    choices.iter().map(|choice| format!("data: {}\n\n", json!({ "choices": [choice] }))).collect::<String>()
        + "data: [DONE]\n\n"
}

fn bare(choices: &[Value]) -> ResponseTemplate {
    ResponseTemplate::new(200).set_body_raw(events_of(choices), "text/event-stream")
}

/// A stream that has begun with "Hel", and ends with this choice.
fn chunk(choice: Value) -> ResponseTemplate {
    stream(&events_of(&[choice]))
}

fn finished(reason: &str) -> ResponseTemplate {
    chunk(json!({ "delta": {}, "finish_reason": reason }))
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

    async fn reply_with(&self, reply: ResponseTemplate) {
        Mock::given(any()).respond_with(reply).up_to_n_times(1).mount(&self.provider).await;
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
        ("q1", finished("length"), "at the model's limit"),
        ("q2", finished("insufficient_system_resource"), "`insufficient_system_resource`"),
        ("q3", chunk(json!({ "delta": { "refusal": "No." }, "finish_reason": "stop" })), "refused"),
        ("q4", stream("error: {\"message\":\"full\"}\n\ndata: [DONE]\n\n"), "mid-answer: full"),
        ("q5", stream("event: error\ndata: overloaded\n\ndata: [DONE]\n\n"), "mid-answer: overloaded"),
        ("q6", chunk(json!({ "delta": { "content": 7 }, "finish_reason": "stop" })), "not text"),
        ("q7", chunk(json!({ "delta": { "tool_calls": [{ "id": "1" }] } })), "called a tool"),
        (
            "q8",
            bare(&[json!({ "delta": { "content": "<think>hm" }, "finish_reason": "stop" })]),
            "middle of its reasoning",
        ),
        ("s1", stream("data: {\"detail\":\"boom\"}\n\ndata: [DONE]\n\n"), "mid-answer: boom"),
        ("s2", stream("data: {\"trouble\":7}\n\ndata: [DONE]\n\n"), "does not understand"),
        ("s3", chunk(json!({ "finish_reason": "stop", "native_finish_reason": "MAX_TOKENS" })), "limit"),
        ("r1", bare(&[json!({ "delta": { "content": "" } })]), "no text"),
        ("r2", bare(&[json!({ "text": "elsewhere", "finish_reason": "stop" })]), "no text"),
        ("q9", refusal(429, "insufficient_quota").insert_header("x-ratelimit-reset-tokens", "1s"), "credit"),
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
    rig.reply_with(refusal(503, "loading")).await;
    let events = rig.client.whole_task(json!({ "prompt": "hi" })).await;
    assert_has(&text_of(&events, "reasoning"), &["loading. Trying again."]);
    assert_eq!(text_of(&events, "done"), "Hello");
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
async fn the_key_is_sent_and_never_repeated_not_even_in_part() {
    const KEY: &str = "hush-0123456789";
    let (provider, folder) = (MockServer::start().await, tempdir().unwrap());
    let (_child, client) = serve_with(
        folder.path(),
        &["--chat-url", &provider.address().to_string()],
        &[("OPENAI_API_KEY", &format!("{KEY}\n"))],
    )
    .await;
    let halves = [&KEY[..7], &KEY[7..]].map(|half| json!({ "delta": { "content": half } }));
    let across_the_cut = (1940..1990).step_by(7).map(|length| refusal(401, &(".".repeat(length) + KEY + " is wrong")));
    for reply in across_the_cut.chain([bare(&halves)]) {
        let with_key = Mock::given(header("authorization", format!("Bearer {KEY}")));
        with_key.respond_with(reply).up_to_n_times(1).mount(&provider).await;
        let ended = client.turn("hi").await;
        assert!(ended.error.is_some_and(|error| error.contains("401")) || ended.answer.unwrap() == "[redacted]");
    }
    assert!(is_stored(folder.path(), "[redacted] is") && !is_stored(folder.path(), "hush"));
}

#[tokio::test]
async fn a_cut_answer_keeps_its_text_and_is_a_success_only_at_the_callers_own_limit() {
    let rig = Rig::new("").await;
    rig.reply_with(finished("length")).await;
    let ended = rig.client.turn("hi").await;
    assert_eq!((ended.status, ended.answer.as_deref()), (DeliveryStatus::Failed, Some("Hel")));
    for (used, is_success) in [(50, true), (5, false)] {
        let usage = json!({ "choices": [{ "finish_reason": "length" }], "usage": { "completion_tokens": used } });
        rig.reply_with(stream(&format!("data: {usage}\n\n"))).await;
        assert_eq!(rig.client.result(json!({ "prompt": "hi", "max_tokens": 50 })).await.is_ok(), is_success);
    }
}

#[tokio::test]
async fn thoughts_in_the_content_are_reasoning_and_an_unknown_field_is_told() {
    let rig = Rig::new("").await;
    let parts = json!([{ "type": "thinking", "thinking": [{ "text": "!" }] }, { "type": "text", "text": "es" }]);
    let deltas = [
        json!({ "content": "<thi" }),
        json!({ "content": "nk>hm</think>\nY" }),
        json!({ "content": parts, "audio": "…" }),
    ];
    let choices = deltas.map(|delta| json!({ "delta": delta }));
    rig.reply_with(bare(&[&choices[..], &[json!({ "finish_reason": "stop" })]].concat())).await;
    let events = rig.client.whole_task(json!({ "prompt": "hi" })).await;
    assert_eq!(text_of(&events, "done"), "Yes");
    assert_has(&text_of(&events, "reasoning"), &["hm", "!", "`audio`"]);
}

#[tokio::test]
async fn a_request_that_is_too_large_for_a_rate_limit_is_shortened_and_never_held() {
    let rig = Rig::new("").await;
    let too_large = refusal(429, "Request too large on tokens per min").insert_header("x-ratelimit-reset-tokens", "1h");
    Mock::given(body_string_contains("bulky"))
        .respond_with(too_large.clone())
        .with_priority(2)
        .mount(&rig.provider)
        .await;
    assert_eq!(rig.client.turn("bulky").await.status, DeliveryStatus::Failed);
    Mock::given(any()).respond_with(hello()).with_priority(1).up_to_n_times(1).mount(&rig.provider).await;
    rig.client.turn("bulky").await;
    assert_eq!(rig.client.turn("next").await.answer.unwrap(), "Hello");
    assert_eq!(rig.last_messages().await, ["next"]);
}

#[tokio::test]
async fn the_reset_of_the_quota_that_ran_out_counts() {
    let rig = Rig::new("").await;
    let limited = |message| {
        refusal(429, message)
            .insert_header("x-ratelimit-reset-tokens", "20s")
            .insert_header("x-ratelimit-reset-requests", "7h")
    };
    for (reply, span) in [
        (limited("slow down"), "20s"),
        (limited("slow down").insert_header("x-ratelimit-remaining-requests", "0"), "7h"),
        (limited("Limit on tokens per min").insert_header("x-ratelimit-remaining-requests", "9"), "20s"),
        (refusal(429, "Please retry in 36.2s."), "37s"),
        (limited("Try again in 1m5s"), "1m 5s"),
        (limited("Limit on requests per day"), "7h"),
        (limited("slow down").insert_header("retry-after-ms", "30000"), "30s"),
    ] {
        rig.reply_with(reply).await;
        assert_has(&rig.client.result(json!({ "prompt": "hi" })).await.unwrap_err(), &[&format!("resets in {span}.")]);
    }
}

#[tokio::test]
async fn a_model_that_wants_max_completion_tokens_gets_that() {
    let rig = Rig::new("").await;
    rig.reply_with(refusal(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")).await;
    assert_eq!(rig.client.result(json!({ "prompt": "hi", "max_tokens": 7 })).await.unwrap(), "Hello");
    let request = rig.last_request().await;
    assert_eq!(json!([request["max_tokens"], request["max_completion_tokens"]]), json!([null, 7]));
}

#[tokio::test]
async fn one_huge_prompt_is_shortened_in_the_history_and_the_loss_is_told() {
    let rig = Rig::new("").await;
    let task = |prompt: &str| json!({ "prompt": prompt, "conversation_id": "c" });
    for prompt in ["first", &format!("start {} end", "我".repeat(45_000))] {
        assert!(!text_of(&rig.client.whole_task(task(prompt)).await, "reasoning").contains("left out"));
    }
    assert_has(&text_of(&rig.client.whole_task(task("next")).await, "reasoning"), &["left out"]);
    let sent = rig.last_messages().await;
    assert_eq!([&sent[0], &sent[3], &sent[4]], ["first", "Hello", "next"]);
    assert!(sent[2].starts_with("start") && sent[2].ends_with("end") && sent[2].len() < 128 << 10);
}

#[tokio::test]
async fn endless_empty_chunks_time_out() {
    use tokio::io::AsyncWriteExt;
    let (provider, folder) = (tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap(), tempdir().unwrap());
    let config =
        format!("engine = 'c'\nengines.chat.c = {{ url = '{}', timeout = 0.2 }}", provider.local_addr().unwrap());
    let (_host, client) = configured(&folder, &config).await;
    tokio::spawn(async move {
        let (mut socket, _) = provider.accept().await.unwrap();
        socket.readable().await.unwrap();
        socket.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.unwrap();
        while socket.write_all(b"data: {\"choices\": []}\n\n").await.is_ok() {}
    });
    assert_has(&client.turn("hi").await.error.unwrap(), &["was silent for 200ms"]);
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
