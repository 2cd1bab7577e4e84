use agentwire::Host;
use agentwire::spec::control::Fault;
use agentwire::spec::openbot::routes::{ListAgents, SendMessage};
use reqwest::Response;
use serde_json::{Value, json};

use crate::support::*;

async fn inject(host: &Host, fault: Value, path: &str, times: u32) -> Result<Value, u16> {
    act(host, json!({ "action": "inject-fault", "fault": fault, "path": path, "times": times })).await
}

async fn post(client: &Client) -> reqwest::Result<Response> {
    client.openbot::<SendMessage>(&[ADA]).json(&json!({ "text": "Hello", "clientMessageId": "key" })).send().await
}

async fn inputs(host: &Host) -> usize {
    let history = act(host, json!({ "action": "agent-history", "agent": ADA })).await.unwrap();
    history["messages"].as_array().unwrap().iter().filter(|message| message["role"] == "user").count()
}

/// The chunks of a body, and whether it ended well.
async fn chunks(mut response: Response) -> (Vec<Vec<u8>>, bool) {
    let mut chunks = Vec::new();
    loop {
        match response.chunk().await {
            Ok(Some(chunk)) => chunks.push(chunk.into()),
            end => return (chunks, end.is_ok()),
        }
    }
}

#[tokio::test]
async fn a_status_meets_just_so_many_matching_requests_and_nothing_is_done() {
    let (host, client, _folder) = demo().await;
    inject(&host, json!({ "status": 503 }), "*/messages", 2).await.unwrap();
    assert_eq!(client.openbot::<ListAgents>(&[]).send().await.unwrap().status(), 200);
    let from_a_page = client.openbot::<SendMessage>(&[ADA]).header("origin", "null");
    assert_eq!(from_a_page.send().await.unwrap().status(), 403);
    for _ in 0..2 {
        assert_eq!(post(&client).await.unwrap().status(), 503);
    }
    assert_eq!(inputs(&host).await, 0);
    let entry = journal(&host).await.pop().unwrap();
    assert_eq!((entry.fault, entry.refusal), (Some(Fault::Status(503)), None));
    assert_eq!(post(&client).await.unwrap().status(), 202);
}

#[tokio::test]
async fn the_work_is_accepted_though_its_reply_is_lost_or_late() {
    let (host, client, _folder) = demo().await;
    inject(&host, json!("lose-reply"), "*", 1).await.unwrap();
    post(&client).await.unwrap_err();
    assert_eq!(inputs(&host).await, 1);

    act(&host, json!({ "action": "reset" })).await.unwrap();
    inject(&host, json!({ "delay": u32::MAX }), "*", 1).await.unwrap();
    let retried = async {
        eventually(async || (inputs(&host).await == 1).then_some(())).await;
        post(&client).await.unwrap()
    };
    tokio::select! {
        _ = post(&client) => panic!("the reply was not held back"),
        retry = retried => assert_eq!((retry.status().as_u16(), inputs(&host).await), (202, 1)),
    }
}

#[tokio::test]
async fn a_cut_stream_breaks_off_after_its_events_and_never_has_its_last() {
    let (host, client, _folder) = demo().await;
    for (cut, kept) in [(0, 0), (1, 1), (3, 3), (99, 4)] {
        inject(&host, json!({ "cut": cut }), "*", 1).await.unwrap();
        assert!(chunks(client.openbot::<ListAgents>(&[]).send().await.unwrap()).await.1);
        let task = client.task(&cut.to_string(), &line(json!([{ "say": "a" }, { "say": "b" }]))).await;
        let (chunks, is_whole) = chunks(task).await;
        assert_eq!((events(str::from_utf8(&chunks.concat()).unwrap()).len(), is_whole), (kept, false));
    }
    inject(&host, json!({ "cut-bytes": 5 }), "*", 1).await.unwrap();
    let (chunks, is_whole) = chunks(client.openbot::<ListAgents>(&[]).send().await.unwrap()).await;
    assert_eq!((chunks.concat().len(), is_whole), (5, false));
}

#[tokio::test]
async fn a_trickle_is_the_same_stream_a_byte_at_a_time() {
    let (host, client, _folder) = demo().await;
    inject(&host, json!("trickle"), "/api/*", 1).await.unwrap();
    let (chunks, is_whole) = chunks(client.task("t", &line(json!([{ "say": "我🙂" }]))).await).await;
    assert!(is_whole && chunks.iter().all(|chunk| chunk.len() == 1));
    assert_eq!(events(str::from_utf8(&chunks.concat()).unwrap()).pop().unwrap()["content"], "我🙂");
}

#[tokio::test]
async fn a_fault_that_could_never_happen_is_refused_and_others_can_be_withdrawn() {
    let (host, client, _folder) = demo().await;
    for (fault, path) in
        [(json!({ "status": 200 }), "*"), (json!("trickle"), "messages"), (json!({ "cut": 1 }), "/v1/*")]
    {
        assert_eq!(inject(&host, fault, path, 1).await, Err(400));
    }
    inject(&host, json!("lose-reply"), "*", 9).await.unwrap();
    act(&host, json!({ "action": "clear-faults" })).await.unwrap();
    assert_eq!(post(&client).await.unwrap().status(), 202);
}
