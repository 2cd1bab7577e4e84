//! How replies and events go over the wire.

use std::io;

use agentwire_selftest::front::{Body, Front, Port, Reply, event_line};
use agentwire_spec::winclaw::EVENT_STREAM;
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, future, stream};
use serde_json::{Value, json};

use super::{both, openbot, winclaw};

/// A host that writes each event as `write` does.
fn writing(write: fn(Value) -> String) -> Front {
    Front::editing_replies(move |_, reply| reply.edit_events(write))
}

fn escaped(unit: u16) -> String {
    u8::try_from(unit).ok().filter(u8::is_ascii).map_or(format!("\\u{unit:04x}"), |byte| char::from(byte).into())
}

fn ascii(json: &str) -> String {
    json.encode_utf16().map(escaped).collect()
}

fn is_delta(event: &Value) -> bool {
    event["type"] == "content" || event["type"] == "reasoning"
}

fn is_cancellation(event: &Value) -> bool {
    event["code"] == "cancelled"
}

#[tokio::test]
async fn crlf() {
    winclaw(writing(|event| event_line(&event).replace('\n', "\r\n"))).passes().await;
}

#[tokio::test]
async fn no_blank_lines() {
    winclaw(writing(|event| event_line(&event).replace("\n\n", "\n")))
        .warns(&["winclaw.stream.blank-lines"])
        .passes()
        .await;
}

#[tokio::test]
async fn comments_and_other_fields_of_sse() {
    let write = |event| format!(": data: no event\n\n\nretry: 3000\nid: 7\n{}:\n\n: ping\n", event_line(&event));
    winclaw(writing(write)).passes().await;
}

#[tokio::test]
async fn a_name_on_every_event() {
    winclaw(writing(|event| format!("event: {}\n{}", event["type"].as_str().unwrap(), event_line(&event))))
        .passes()
        .await;
}

#[tokio::test]
async fn no_line_ending_after_the_last_event() {
    let write = |event: Value| match event["type"] == "done" {
        true => event_line(&event).trim_end().to_owned(),
        false => event_line(&event),
    };
    winclaw(writing(write)).passes().await;
}

#[tokio::test]
async fn ascii_json_with_no_charset() {
    let front = Front::editing_replies(|_, reply| match &mut reply.body {
        Body::Whole(bytes) => *bytes = ascii(&String::from_utf8_lossy(bytes)).into(),
        _ => {
            reply.set_header("content-type", EVENT_STREAM);
            reply.edit_events(|event| ascii(&event_line(&event)));
        }
    });
    both(front).passes().await;
}

#[tokio::test]
async fn a_delta_for_each_character_and_empty_ones() {
    let cut = |event: Value| match event["content"].as_str().filter(|_| is_delta(&event)) {
        Some(text) => {
            let pieces = text.chars().map(String::from).chain([String::new()]);
            pieces.map(|piece| event_line(&json!({ "type": event["type"], "content": piece }))).collect()
        }
        None => event_line(&event),
    };
    winclaw(writing(cut)).passes().await;
}

#[tokio::test]
async fn a_delta_for_each_half_of_a_surrogate_pair() {
    let cut = |event: Value| match event["content"].as_str().filter(|_| is_delta(&event)) {
        Some(text) => {
            let delta = |unit| format!("data: {{\"type\":{},\"content\":\"\\u{unit:04x}\"}}\n\n", event["type"]);
            text.encode_utf16().map(delta).collect()
        }
        None => event_line(&event),
    };
    winclaw(writing(cut)).passes().await;
}

#[tokio::test]
async fn small_deltas_gathered_into_large_ones() {
    let front = Front::editing_replies(|_, reply| {
        let mut gathered = String::new();
        reply.edit_events(move |event| {
            let is_content = event["type"] == "content";
            gathered.extend(event["content"].as_str().filter(|_| is_content));
            let is_due = !gathered.is_empty() && (!is_content || gathered.len() >= 100);
            let due = is_due.then(|| json!({ "type": "content", "content": std::mem::take(&mut gathered) }));
            due.iter().chain((!is_content).then_some(&event)).map(event_line).collect()
        });
    });
    winclaw(front).passes().await;
}

#[tokio::test]
async fn one_byte_at_a_time() {
    // The megabytes of one check would take long, and show nothing more.
    const CUT_BYTES: usize = 2000;
    let front = Front::editing_replies(|_, reply| {
        if let Body::Whole(bytes) = &reply.body {
            reply.body = Body::Stream(stream::iter([Ok(bytes.clone())]).boxed());
        }
        let mut left = CUT_BYTES;
        let cut = move |mut bytes: Bytes| {
            let start = bytes.split_to(left.min(bytes.len()));
            left -= start.len();
            stream::iter((0..start.len()).map(move |at| start.slice(at..=at)).chain([bytes]).map(Ok))
        };
        reply.edit_stream(|bytes| bytes.map_ok(cut).try_flatten().boxed());
    });
    both(front).passes().await;
}

#[tokio::test]
async fn gzip_for_a_client_that_asks() {
    let front = Front::editing_replies(|call, reply| {
        if call.header("accept-encoding").contains("gzip") {
            reply.gzip(true);
        }
    });
    both(front).passes().await;
}

#[tokio::test]
async fn a_length_is_required() {
    let front = Front::serving(async |call| {
        match call.port != Port::Control && call.method == "POST" && call.header("content-length").is_empty() {
            true => Reply::refusal(411),
            false => call.forward().await,
        }
    });
    both(front).passes().await;
}

#[tokio::test]
async fn indented_json_on_connections_that_close() {
    let front = Front::editing_replies(|_, reply| {
        reply.set_header("connection", "close");
        reply.set_header("content-type", "Application/JSON ; Charset=\"UTF-8\"");
        reply.set_header("cache-control", "private, No-Store");
        reply.body = Body::Whole(format!("\r\n{:#}\r\n", reply.json()).into());
    });
    openbot(front).passes().await;
}

#[tokio::test]
async fn a_cancelled_stream_is_broken_off() {
    let front = Front::editing_replies(|_, reply| {
        const CUT: &str = "<cut>";
        reply.edit_events(|event| if is_cancellation(&event) { CUT.into() } else { event_line(&event) });
        let cut = |bytes: Bytes| match bytes.ends_with(CUT.as_bytes()) {
            true => future::err(io::ErrorKind::ConnectionAborted.into()),
            false => future::ok(bytes),
        };
        reply.edit_stream(|bytes| bytes.and_then(cut).boxed());
    });
    winclaw(front).passes().await;
}

#[tokio::test]
async fn a_cancelled_stream_just_ends() {
    winclaw(writing(|event| if is_cancellation(&event) { String::new() } else { event_line(&event) })).passes().await;
}

#[tokio::test]
async fn a_cancelled_stream_ends_with_done() {
    let write = |event: Value| match is_cancellation(&event) {
        true => event_line(&json!({ "type": "done", "content": "", "assistant_message_id": "cancelled" })),
        false => event_line(&event),
    };
    winclaw(writing(write)).passes().await;
}

#[tokio::test]
async fn other_kinds_of_event_and_other_fields() {
    let write = |mut event: Value| {
        let more = match event["type"].as_str() {
            Some("task") => None,
            _ => Some(json!({ "type": "usage", "content": { "tokens": 7 } })),
        };
        if event["type"].as_str().is_some_and(|kind| kind.starts_with("tool_")) {
            event = json!({ "type": event["type"], "details": [event] });
        }
        event["sequence"] = json!([1, null]);
        more.iter().chain([&event]).map(event_line).collect()
    };
    winclaw(writing(write)).passes().await;
}

#[tokio::test]
async fn each_delta_carries_the_text_so_far() {
    let front = Front::editing_replies(|_, reply| {
        let mut so_far = String::new();
        reply.edit_events(move |mut event| {
            if event["type"] == "content" {
                so_far.extend(event["content"].as_str());
                event["accumulated"] = so_far.as_str().into();
            }
            event_line(&event)
        });
    });
    winclaw(front).skips(&["winclaw.stream.long"]).passes().await;
}

#[tokio::test]
async fn other_fields_in_every_reply() {
    fn extend(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(extend),
            Value::Object(fields) => {
                // The page gives a takeover two fields and no more.
                fields.iter_mut().filter(|(name, _)| *name != "browserTakeovers").for_each(|(_, it)| extend(it));
                fields.extend([("state".into(), json!("idle")), ("since".into(), json!({ "at": null }))]);
            }
            _ => {}
        }
    }
    let front = Front::editing_replies(|call, reply| {
        if call.port != Port::Control {
            reply.edit(extend);
        }
    });
    openbot(front).passes().await;
}
