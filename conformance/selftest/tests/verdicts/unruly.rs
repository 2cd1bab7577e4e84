//! Hosts that hang, drip, flood or send garbage get a verdict, under the name of their one fault.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use agentwire_conformance::report::Outcome;
use agentwire_conformance::{Options, Report};
use agentwire_selftest::front::{Body, Call, Front, Port, Reply, event_line};
use agentwire_spec::Api;
use agentwire_spec::openbot::routes::{ListAgents, ListPending, ReadDelivery, SendMessage};
use agentwire_spec::winclaw::routes::{CancelTask, StreamTask};
use bytes::Bytes;
use futures_util::{StreamExt, future, stream};
use serde_json::json;
use tokio::time::{sleep, timeout};

use crate::support::{assert_outcome, launched, only, scripted};

const SHORT: Duration = Duration::from_secs(3);
const OPENBOT: &str = "openbot.host.answers";
const WINCLAW: &str = "winclaw.host.answers";

/// The report, unless the suite takes so long that it must be waiting once for each check.
async fn verdict(front: Front) -> Report {
    timeout(20 * SHORT, launched(front, Options { timeout: SHORT, ..scripted() })).await.expect("a verdict")
}

async fn fails(api: Api, front: Front, expected: &str) {
    assert_outcome(&verdict(only(api, front)).await, Outcome::Fail, &[expected]);
}

fn hanging(when: impl Fn(&Call) -> bool + Send + Sync + 'static) -> Front {
    Front::serving(move |call| {
        let hangs = when(&call);
        async move { if hangs { future::pending().await } else { call.forward().await } }
    })
}

/// `piece` for ever, with a pause before each.
fn endless(piece: impl Into<Bytes>, pause: Duration) -> stream::BoxStream<'static, std::io::Result<Bytes>> {
    let next = move |piece| async move {
        sleep(pause).await;
        Ok(piece)
    };
    stream::repeat(piece.into()).then(next).boxed()
}

/// A WinClaw host whose streams have `piece` for ever in place of their end.
fn never_ending(piece: String, pause: Duration) -> Front {
    let piece = Bytes::from(piece);
    Front::serving(move |call| {
        let more = endless(piece.clone(), pause);
        async move {
            let mut reply = call.forward().await;
            reply.edit_events(|event| if event["type"] == "done" { String::new() } else { event_line(&event) });
            reply.edit_stream(|bytes| bytes.chain(more).boxed());
            reply
        }
    })
}

#[tokio::test]
async fn a_host_that_hangs_at_once() {
    let report = verdict(hanging(|_| true)).await;
    assert_outcome(&report, Outcome::Fail, &[OPENBOT, WINCLAW]);
}

#[tokio::test]
async fn a_host_that_hangs_later() {
    let count = Arc::new(AtomicUsize::new(0));
    fails(Api::OpenBot, hanging(move |_| count.fetch_add(1, Ordering::Relaxed) > 500), OPENBOT).await;
}

#[tokio::test]
async fn a_host_that_hangs_on_one_route() {
    fails(Api::OpenBot, hanging(Call::is::<SendMessage>), OPENBOT).await;
}

#[tokio::test]
async fn a_host_that_hangs_on_a_cancel() {
    fails(Api::WinClaw, hanging(Call::is::<CancelTask>), WINCLAW).await;
}

#[tokio::test]
async fn a_host_that_drips() {
    let front = Front::editing_replies(|call, reply| {
        if call.is::<ListPending>() {
            reply.body = Body::Stream(endless(" ", SHORT / 10));
        }
    });
    fails(Api::OpenBot, front, OPENBOT).await;
}

#[tokio::test]
async fn a_host_that_floods() {
    let front = Front::editing_replies(|call, reply| {
        if call.is::<ReadDelivery>() {
            reply.body = Body::Stream(endless(vec![b'['; 1 << 18], Duration::ZERO));
        }
    });
    fails(Api::OpenBot, front, OPENBOT).await;
}

#[tokio::test]
async fn a_host_that_takes_its_time_to_hang_up() {
    let front = Front::serving(async |call| {
        if !call.is::<StreamTask>() {
            return call.forward().await;
        }
        sleep(SHORT / 2).await;
        Reply::hang_up()
    });
    let report = verdict(only(Api::WinClaw, front)).await;
    assert_outcome(&report, Outcome::Fail, &[WINCLAW]);
    assert!(report.to_string().contains("the run was cut short"), "{report}");
}

#[tokio::test]
async fn a_host_that_sends_garbage() {
    let front = Front::editing_replies(|call, reply| {
        if call.is::<ListAgents>() {
            reply.body = Body::Whole((0..=u8::MAX).rev().collect());
        }
    });
    fails(Api::OpenBot, front, "openbot.agents.list").await;
}

#[tokio::test]
async fn a_stream_that_only_pings() {
    fails(Api::WinClaw, never_ending(": ping\n\n".into(), SHORT / 100), "winclaw.stream.ending").await;
}

#[tokio::test]
async fn a_stream_that_talks_for_ever() {
    let delta = event_line(&json!({ "type": "content", "content": "more ".repeat(50_000) }));
    fails(Api::WinClaw, never_ending(delta, Duration::ZERO), "winclaw.stream.ending").await;
}

#[tokio::test]
async fn a_line_that_never_ends() {
    fails(Api::WinClaw, never_ending("x".repeat(1 << 18), Duration::ZERO), "winclaw.stream.ending").await;
}

#[tokio::test]
async fn a_control_api_that_hangs_is_not_judged() {
    let options = Options { only: vec!["winclaw.history".into()], timeout: SHORT, ..scripted() };
    let report = launched(hanging(|call| call.port == Port::Control), options).await;
    assert_outcome(&report, Outcome::Fail, &[]);
    let history =
        ["winclaw.history.messages", "winclaw.history.errors", "winclaw.history.details", "winclaw.history.restart"];
    assert_outcome(&report, Outcome::Skip, &history);
}
