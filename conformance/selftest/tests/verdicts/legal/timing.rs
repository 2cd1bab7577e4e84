//! How soon things happen, and what happens side by side.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use agentwire_selftest::front::{Body, Call, Front, Port, Reply};
use agentwire_spec::limits::HOURLY_REQUESTS;
use agentwire_spec::openbot::routes::*;
use agentwire_spec::winclaw::routes::StreamTask;
use futures_util::{StreamExt, TryStreamExt};
use serde_json::{Value, json};
use tokio::sync::OwnedMutexGuard;
use tokio::time::sleep;

use super::{both, is_authorised, openbot, winclaw};

/// A host that runs one task at a time shows it only by letting a wait run out, so that wait is short.
const SHORT: Duration = Duration::from_secs(8);

#[tokio::test]
async fn replies_are_slow_and_overtake_each_other() {
    let front = Front::serving(async |call| {
        let pause = || sleep(Duration::from_millis((uuid::Uuid::new_v4().as_u128() % 4) as u64));
        pause().await;
        let reply = call.forward().await;
        pause().await;
        reply
    });
    both(front).passes().await;
}

#[tokio::test]
async fn one_request_at_a_time() {
    let turn = Arc::new(tokio::sync::Mutex::new(()));
    let front = Front::serving(move |call| {
        let turn = turn.clone();
        async move {
            let _turn = turn.lock().await;
            call.forward().await
        }
    });
    openbot(front).passes().await;
}

#[tokio::test]
async fn events_come_slowly() {
    let front = Front::editing_replies(|_, reply| {
        let slowly = async |line: Vec<u8>| {
            sleep(Duration::from_millis(2)).await;
            Ok(line.into())
        };
        let lines = |bytes: bytes::Bytes| {
            let lines: Vec<_> = bytes.split_inclusive(|&byte| byte == b'\n').map(|line| Ok(line.to_vec())).collect();
            futures_util::stream::iter(lines)
        };
        reply.edit_stream(|bytes| bytes.map_ok(lines).try_flatten().and_then(slowly).boxed());
    });
    let mut host = winclaw(front).skips(&["winclaw.stream.long"]);
    host.options.timeout = SHORT;
    host.passes().await;
}

#[tokio::test]
async fn turns_are_slow_to_start() {
    let looks = Arc::new(Mutex::new(HashMap::<String, usize>::new()));
    let front = Front::serving(move |call| {
        let looks = looks.clone();
        let is_early =
            move |id: &Value| *looks.lock().unwrap().entry(id.to_string()).and_modify(|n| *n += 1).or_default() < 2;
        async move {
            let mut reply = call.forward().await;
            let status = reply.json().get("status").cloned().unwrap_or_default();
            if ["running", "completed", "failed"].iter().any(|it| status == *it) && is_early(&reply.json()["id"]) {
                let starting = json!({ "id": reply.json()["id"], "status": "starting", "turnId": null, "error": null, "answer": null });
                reply = Reply::new(200, &starting);
            } else if call.is::<ListPending>() && reply.is_success() {
                let lists = |json: &mut Value| {
                    for list in json.as_object_mut().unwrap().values_mut().filter_map(Value::as_array_mut) {
                        list.retain(|request| !is_early(&request["requestId"]));
                    }
                };
                reply.edit(lists);
            }
            reply
        }
    });
    openbot(front).passes().await;
}

#[tokio::test]
async fn an_agent_is_busy_for_a_moment_after_its_turn() {
    let began = Instant::now();
    let front = Front::serving(move |call| async move {
        let (now, ended) = (began.elapsed().as_millis() as u64, format!("end of a turn of {}", call.id(0)));
        let is_busy = call.state.recall(&ended).as_u64().is_some_and(|ended| now < ended + 25);
        let is_change = call.json().as_object().is_some_and(|change| {
            call.is::<ChangeSettings>() && change.len() == 1 && change.get("providerAccountId") == Some(&Value::Null)
        });
        if is_busy && is_authorised(&call) && call.method == "POST" && (is_change || call.is::<ClearContext>()) {
            let is_on = call.to::<ListPending>(&call.id(0), "").forward().await.is_success();
            return Reply::refusal(if is_on { 409 } else { 403 });
        }
        let reply = call.forward().await;
        if call.is::<ReadDelivery>() && reply.json()["status"] == "completed" {
            call.state.remember(&ended, now);
        }
        reply
    });
    openbot(front).passes().await;
}

/// Passes a task on, and keeps `turn` until its stream is over.
async fn in_turn(call: Call, turn: OwnedMutexGuard<()>) -> Reply {
    let mut reply = call.forward().await;
    if matches!(reply.body, Body::Stream(_)) {
        reply.edit_stream(|bytes| bytes.inspect(move |_| _ = &turn).boxed());
    }
    reply
}

#[tokio::test]
async fn a_task_waits_in_silence_for_the_one_before() {
    let turn = Arc::new(tokio::sync::Mutex::new(()));
    let front = Front::serving(move |call| {
        let turn = turn.clone();
        async move {
            if call.is::<StreamTask>() { in_turn(call, turn.lock_owned().await).await } else { call.forward().await }
        }
    });
    let mut host = winclaw(front).skips(&["winclaw.stream.separate"]);
    host.options.timeout = SHORT;
    host.passes().await;
}

#[tokio::test]
async fn a_second_task_is_told_to_come_back_later() {
    let turn = Arc::new(tokio::sync::Mutex::new(()));
    let front = Front::serving(move |call| {
        let turn = call.is::<StreamTask>().then(|| turn.clone().try_lock_owned());
        async move {
            match turn {
                Some(Ok(turn)) => in_turn(call, turn).await,
                Some(Err(_)) => Reply::refusal(429),
                None => call.forward().await,
            }
        }
    });
    winclaw(front).skips(&["winclaw.stream.separate"]).passes().await;
}

#[tokio::test]
async fn the_limit_starts_anew_on_the_hour() {
    const HOUR: u64 = 3_600_000;
    let serve = async |call: Call| {
        if let Some(by) = call.json()["by"].as_u64().filter(|_| call.port == Port::Control) {
            call.state.memory("clock", |clock| *clock = (clock.as_u64().unwrap_or(0) + by).into());
        }
        if !is_authorised(&call) || !call.route().is_some_and(|route| route.spends_limit) {
            return call.forward().await;
        }
        // The host starts a minute before the hour.
        let hour = (call.state.recall("clock").as_u64().unwrap_or(0) + HOUR - 60_000) / HOUR;
        let count = |by: i64| {
            call.state.memory(&format!("{} in hour {hour}", call.id(0)), |spent| {
                *spent = (spent.as_i64().unwrap_or(0) + by).into();
                spent.as_i64().unwrap()
            })
        };
        let reply = if count(1) > HOURLY_REQUESTS as i64 { Reply::refusal(429) } else { call.forward().await };
        count(if reply.is_success() { 0 } else { -1 });
        reply
    };
    let front = Front {
        hourly_limit: Some(100_000),
        announce: |ready| ready.target.as_mut().unwrap().hourly_limit = None,
        ..Front::serving(serve)
    };
    let mut host = openbot(front).warns(&["openbot.limit.sliding"]);
    host.options.only = vec!["openbot.limit.*".into(), "openbot.generated.*".into()];
    host.passes().await;
}
