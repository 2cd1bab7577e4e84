//! What the whole suite says of faults that are easy to blame on the wrong rule, or on none.

use agentwire_conformance::Options;
use agentwire_conformance::report::{Finding, Outcome};
use agentwire_selftest::front::{Body, Front, event_line};
use agentwire_spec::Api;
use agentwire_spec::openbot::routes::{ReadDelivery, SendMessage};
use bytes::Bytes;
use futures_util::TryStreamExt;
use serde_json::Value;

use crate::support::{assert_outcome, launched, only, scripted};

/// Expects one requirement to fail, and gives its first finding.
async fn finding(api: Api, front: Front, options: Options, fails: &str) -> Finding {
    let report = launched(only(api, front), options).await;
    assert_outcome(&report, Outcome::Fail, &[fails]);
    report.results.into_iter().find(|verdict| verdict.outcome == Outcome::Fail).unwrap().findings.remove(0)
}

#[tokio::test]
async fn a_stream_that_is_held_back_head_and_all() {
    let front = Front::serving(async |call| {
        let mut reply = call.forward().await;
        if let Body::Stream(bytes) = reply.body {
            reply.body =
                bytes.try_collect::<Vec<Bytes>>().await.map_or(Body::HangUp, |all| Body::Whole(all.concat().into()));
        }
        reply
    });
    let options = Options { timeout: std::time::Duration::from_secs(4), ..scripted() };
    finding(Api::WinClaw, front, options, "winclaw.stream.live").await;
}

#[tokio::test]
async fn blank_lines_that_are_squeezed_out_of_content() {
    let front = Front::editing_replies(|_, reply| {
        reply.edit_events(|mut event| {
            if let Some(text) = event["content"].as_str().filter(|_| event["type"] == "content") {
                event["content"] = text.replace("\n\n", "\n").into();
            }
            event_line(&event)
        });
    });
    finding(Api::WinClaw, front, scripted(), "winclaw.event.content").await;
}

#[tokio::test]
async fn a_stream_in_gzip_that_no_one_asked_for() {
    let front = Front::editing_replies(|_, reply| {
        if matches!(reply.body, Body::Stream(_)) {
            reply.gzip(true);
        }
    });
    let finding = finding(Api::WinClaw, front, scripted(), "winclaw.stream.compression").await;
    assert!(finding.found.contains("gzip, which curl prints as it is"), "{finding:?}");
}

#[tokio::test]
async fn a_delivery_that_is_completed_before_its_answer_is_set() {
    let front = Front::editing_replies(|call, reply| {
        let is_completed = call.is::<ReadDelivery>() && reply.json()["status"] == "completed";
        if is_completed && call.state.remember(&call.path, true).is_null() {
            reply.edit(|delivery| delivery["answer"] = Value::Null);
        }
    });
    let finding = finding(Api::OpenBot, front, scripted(), "openbot.delivery.life-cycle").await;
    assert_eq!(finding.found, "`completed` with a null answer, which was set only later");
}

#[tokio::test]
async fn a_key_that_is_lost_in_a_restart() {
    let front = Front::editing_calls(|call| {
        if let Some(key) = call.json()["clientMessageId"].as_str().filter(|_| call.is::<SendMessage>()) {
            *call = call.with_field("clientMessageId", format!("{key}{}", call.state.is_restarted()));
        }
    });
    let options = Options { only: vec!["openbot.retry.restart".into()], ..scripted() };
    let Finding { exchanges, expected, found, .. } =
        finding(Api::OpenBot, front, options, "openbot.retry.restart").await;
    let restart = exchanges.iter().position(|it| it.request == "(the host is stopped)").unwrap();
    let first_ids: Vec<String> = serde_json::from_str(expected.split_once("to be ").unwrap().1).unwrap();
    assert!(
        exchanges[..restart].iter().any(|it| it.request.starts_with("POST") && it.response.contains(&first_ids[0]))
    );
    assert!(serde_json::from_str::<Vec<String>>(&found).is_ok(), "{found}");
}
