use agentwire::Options;
use agentwire::spec::winclaw::routes::CancelTask;
use serde_json::{Value, json};

use crate::support::*;

#[tokio::test]
async fn a_stalled_reader_holds_up_its_own_task_alone_and_can_be_cancelled() {
    let (host, client, _folder) = demo().await;
    let (times, piece) = (30_000, "x".repeat(1000));
    let flood = line(json!([{ "repeat": { "times": times, "steps": [{ "say": piece }] } }]));
    let stalled = client.task("stalled", &flood).await;
    let other = client.task("other", &flood).await.text().await.unwrap();
    assert_eq!(events(&other).len(), times + 3);

    let cancel = client.winclaw::<CancelTask>().json(&json!({ "request_id": "stalled" })).send().await.unwrap();
    let reply = json!({ "success": true, "request_id": "stalled", "message": "Task cancelled" });
    assert_eq!(cancel.json::<Value>().await.unwrap(), reply);
    let seen = events(&stalled.text().await.unwrap());
    assert_eq!(seen.last().unwrap()["code"], "cancelled");
    let said: String = seen.iter().filter_map(|event| event["content"].as_str()).collect();
    assert!(said.len() < times * piece.len());
    assert!(messages(&host, "stalled").await[1].content == said);
}

#[tokio::test]
async fn a_reader_that_goes_away_cancels_its_task() {
    let (host, client, _folder) = demo().await;
    read_until(&mut client.task("left", &line(json!([{ "say": "so far" }, forever()]))).await, "so far").await.unwrap();
    let reply = eventually(async || messages(&host, "left").await.into_iter().nth(1)).await;
    assert_eq!((&*reply.content, &reply.metadata["status"]), ("so far", &json!("error")));
}

#[tokio::test]
async fn a_host_that_stops_says_so_in_the_stream_and_in_the_history() {
    let (host, client, folder) = demo().await;
    let mut stream = client.task("caught", &line(json!([{ "say": "so far" }, forever()]))).await;
    read_until(&mut stream, "so far").await.unwrap();
    host.stop().await;
    assert_eq!(events(&stream.text().await.unwrap())[0]["code"], "interrupted");
    let (host, _) = start(Options::new(folder.path())).await;
    let reply = &messages(&host, "caught").await[1];
    assert_eq!((&*reply.content, &reply.metadata["status"]), ("so far", &json!("error")));
}

#[tokio::test]
async fn a_script_that_cannot_be_played_fails_its_turn_and_says_why() {
    let (_host, client, _folder) = demo().await;
    for (steps, cause) in
        [(json!([{ "say": "a" }, { "shout": "b" }]), "step 2"), (json!([{ "approve": "ls" }]), "OpenBot")]
    {
        let last = events(&client.task("task", &line(steps)).await.text().await.unwrap()).pop().unwrap();
        assert!(last["message"].as_str().unwrap().contains(cause), "{last}");
    }
}
