use agentwire::spec::openbot::routes::{AnswerPrompt, ListAgents, ListPending, SendMessage};
use agentwire::spec::requirements::openbot::body::MEDIA_TYPE;
use agentwire::spec::{Api, Route};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn it_shows_both_apis_and_the_requirement_behind_a_refusal() {
    let (host, client, _folder) = demo().await;
    client.task("t", "我的").await.text().await.unwrap();
    client.openbot::<SendMessage>(&[ADA]).body("text=Hello").send().await.unwrap();
    let [task, message] = &journal(&host).await[..] else { panic!("two requests") };
    assert_eq!((task.api, task.status, &task.refusal), (Api::WinClaw, 200, &None));
    assert!(task.body.as_ref().unwrap().contains("我的"));
    assert_eq!((&*message.method, &message.path), ("POST", &SendMessage::INFO.path_to(&[ADA])));
    let refusal = message.refusal.as_ref().unwrap();
    assert_eq!(
        (message.status, &*refusal.requirement, &refusal.sentence),
        (415, MEDIA_TYPE.id, &MEDIA_TYPE.sentence())
    );
}

#[tokio::test]
async fn polls_are_counted_and_push_nothing_out() {
    let (host, client, _folder) = demo().await;
    for key in ["a", "b"] {
        client.send("Hello", key).await;
        for _ in 0..3 {
            client.openbot::<ListAgents>(&[]).send().await.unwrap();
            client.openbot::<ListPending>(&[ADA]).send().await.unwrap();
        }
    }
    assert_eq!(journal(&host).await.iter().map(|entry| entry.times).collect::<Vec<_>>(), [1, 3, 3, 1, 3, 3]);
}

#[tokio::test]
async fn it_keeps_the_start_of_the_latest_requests() {
    let (host, client, _folder) = demo().await;
    for _ in 0..1010 {
        client.openbot::<SendMessage>(&[ADA]).body("我".repeat(1000)).send().await.unwrap();
    }
    let entries = journal(&host).await;
    assert_eq!((entries.len(), entries[0].number), (1000, 11));
    assert_eq!(entries[0].body, Some("我".repeat(682) + "…"));
}

#[tokio::test]
async fn it_holds_no_token_and_no_secret_answer() {
    let (host, client, _folder) = demo().await;
    let old = client.discovery().token;
    act(&host, json!({ "action": "restart" })).await.unwrap();
    let tokens = [old, client.discovery().token, client.ready.control.clone().unwrap().token];
    for token in &tokens {
        client.send(&format!("It is {token}"), token).await;
        client.http.get(format!("{}/x{token}?t={token}", client.discovery().url)).send().await.unwrap();
        client.openbot::<SendMessage>(&[ADA]).body(" ".repeat(2030) + token).send().await.unwrap();
    }
    client.openbot::<AnswerPrompt>(&[ADA, "secret"]).body("PRIVATE").send().await.unwrap();
    client.openbot::<SendMessage>(&[ADA]).json(&json!({ "answers": { "pin": ["PRIVATE"] } })).send().await.unwrap();
    for text in [
        "Use password=PRIVATE",
        "password: PRIVATE",
        "run --password PRIVATE",
        &(".".repeat(2030) + " sk-PRIVATE0123456789abcdef"),
    ] {
        client.send(text, "key").await;
    }
    client.whole_task(json!({ "prompt": "hi", "metadata": { "Authorization": "Token PRIVATE" } })).await;

    let text = json!(journal(&host).await).to_string();
    assert!(text.contains("It is") && !text.contains("PRIV"), "{text}");
    assert!(!tokens.iter().any(|token| text.contains(&token[..12])), "{text}");
}
