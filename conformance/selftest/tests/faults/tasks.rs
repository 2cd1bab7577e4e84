//! WinClaw.

use std::future::ready;

use agentwire_conformance::Options;
use agentwire_spec::requirements::winclaw::*;
use agentwire_spec::winclaw::routes::{CancelTask, StreamTask};
use agentwire_spec::winclaw::{EVENT_STREAM, LINE_SEPARATORS};
use bytes::Bytes;
use futures_util::stream::BoxStream;
use futures_util::{Stream, StreamExt, TryStreamExt, stream as streams};
use tokio::time::{error::Elapsed, timeout};

use crate::kit::*;

/// Writes each event as `write` does.
fn writing(write: fn(&Call, Value) -> String) -> Front {
    Front::editing_replies(move |call, reply| {
        let call = call.clone();
        reply.edit_events(move |event| write(&call, event));
    })
}

/// Edits the events of one type. An event that is made null is left out.
fn editing(kind: &'static str, edit: fn(&Call, &mut Value)) -> Front {
    Front::editing_replies(move |call, reply| {
        let call = call.clone();
        reply.edit_events(move |mut event| {
            if event["type"] == kind {
                edit(&call, &mut event);
            }
            if event.is_null() { String::new() } else { event_line(&event) }
        });
    })
}

fn dropping(field: &'static str) -> Front {
    Front::editing_calls(move |call| {
        if call.is::<StreamTask>()
            && call.json().get(field).is_some_and(|value| value.is_string() || value.is_boolean())
        {
            *call = call.without_field(field);
        }
    })
}

fn typed(content_type: &'static str) -> Front {
    Front::editing_replies(move |call, reply| {
        if call.is::<StreamTask>() && reply.is_success() {
            reply.set_header("content-type", content_type);
        }
    })
}

/// The items of a stream, and an error for each silence that is half as long as the suite's.
fn after_silence<T: Send + 'static>(items: BoxStream<'static, T>) -> impl Stream<Item = Result<T, Elapsed>> {
    streams::unfold(items, async |mut items| {
        let next = timeout(Options::default().silence / 2, items.next()).await;
        Some((next.transpose()?, items))
    })
}

fn in_history(edit: fn(&mut Value)) -> Front {
    controlling("conversation-history", edit)
}

pub fn faults() -> Vec<Fault> {
    [requests(), streams(), events(), conversations(), cancels()].concat().concat()
}

fn requests() -> Vec<Vec<Fault>> {
    let lacks_prompt =
        |call: &Call| call.is::<StreamTask>() && call.json().is_object() && call.json()["prompt"].is_null();
    vec![
        fault(
            "hangs up on an unknown cancel",
            &[host::ANSWERS],
            Front::editing_replies(|_, reply| {
                if reply.json()["success"] == false {
                    reply.body = Body::HangUp;
                }
            }),
        ),
        fault(
            "runs a task with no prompt",
            &[request::PROMPT],
            Front::editing_calls(move |call| {
                if lacks_prompt(call) {
                    *call = call.with_field("prompt", "undefined");
                }
            }),
        ),
        two_faced(
            "refuses but runs a task with no prompt",
            &[request::PROMPT],
            Front::serving(move |call| async move {
                if lacks_prompt(&call)
                    && let Body::Stream(events) = call.with_field("prompt", "undefined").forward().await.body
                {
                    events.count().await;
                }
                call.forward().await
            }),
        ),
        fault(
            "wants an engine",
            &[request::DEFAULTS],
            refusing(422, |call| call.is::<StreamTask>() && call.json()["engine"].is_null()),
        ),
        fault(
            "wants flat metadata",
            &[request::FIELDS],
            refusing(422, |call| {
                call.json()["metadata"].as_object().is_some_and(|metadata| metadata.values().any(Value::is_object))
            }),
        ),
        fault(
            "squeezes the white space of a prompt",
            &[request::TEXT],
            retexting::<StreamTask>("prompt", |_, prompt| prompt.replace("\n  ", "\n")),
        ),
        fault(
            "refuses a task with a charset",
            &[request::FRAMING],
            refusing(415, |call| call.header("content-type").contains("charset")),
        ),
        fault("has no rag", &[request::RAG], refusing(400, |call| call.json()["engine"] == "rag")),
    ]
}

fn streams() -> Vec<Vec<Fault>> {
    vec![
        fault("calls its stream plain text", &[stream::REPLY], typed("text/plain; charset=utf-8")),
        fault(
            "has no space after data",
            &[stream::DATA_LINES],
            writing(|_, event| event_line(&event).replacen(' ', "", 1)),
        ),
        fault(
            "ends with a done marker",
            &[stream::DATA_LINES],
            writing(|_, event| event_line(&event) + if event["type"] == "done" { "data: [DONE]\n\n" } else { "" }),
        ),
        fault(
            "spreads an event over lines",
            &[stream::DATA_LINES],
            writing(|_, event| format!("data: {}\n\n", format!("{event:#}").replace('\n', "\ndata: "))),
        ),
        fault("names no charset", &[stream::ENCODING], typed(EVENT_STREAM)),
        fault(
            "leaves a line separator raw",
            &[stream::ENCODING],
            writing(|_, event| event_line(&event).replace("\\u2028", &LINE_SEPARATORS[1].to_string())),
        ),
        fault("sends no connection event", &[stream::OPENING], editing("connection", |_, event| *event = Value::Null)),
        fault(
            "sends done after error",
            &[stream::ENDING],
            writing(|_, event| {
                let done = json!({ "type": "done", "content": "", "assistant_message_id": "m" });
                event_line(&event)
                    + &if event["type"] == "error" && event["code"] != "cancelled" {
                        event_line(&done)
                    } else {
                        String::new()
                    }
            }),
        ),
        fault(
            "keeps the stream open",
            &[stream::ENDING],
            Front::editing_replies(|call, reply| {
                if call.json()["prompt"].to_string().contains("At once.") {
                    reply.edit_stream(|bytes| bytes.chain(streams::pending()).boxed());
                }
            }),
        ),
        fault(
            "sends everything at the end",
            &[stream::LIVE],
            Front::editing_replies(|_, reply| {
                reply.edit_stream(|bytes| {
                    streams::once(bytes.try_collect::<Vec<Bytes>>()).map_ok(|all| all.concat().into()).boxed()
                });
            }),
        ),
        fault(
            "compresses unasked",
            &[stream::COMPRESSION],
            Front::editing_replies(|_, reply| {
                if matches!(reply.body, Body::Stream(_)) {
                    reply.gzip(true);
                }
            }),
        ),
        fault(
            "holds a stream back in its compressor",
            &[stream::LIVE],
            Front::editing_replies(|call, reply| {
                if call.header("accept-encoding").contains("gzip") {
                    reply.gzip(false);
                }
            }),
        ),
        fault(
            "breaks a silence with a line that is no event",
            &[stream::DATA_LINES],
            Front::editing_replies(|_, reply| {
                let ping = |chunk: Result<_, _>| chunk.unwrap_or_else(|_| Ok("data: ping\n\n".into()));
                reply.edit_stream(|bytes| after_silence(bytes).map(ping).boxed());
            }),
        ),
        fault(
            "ends a stream that has fallen silent",
            &[stream::ENDING],
            Front::editing_replies(|call, reply| {
                if call.json()["prompt"].to_string().contains("Wait. ") {
                    reply.edit_stream(|bytes| after_silence(bytes).scan((), |(), chunk| ready(chunk.ok())).boxed());
                }
            }),
        ),
        fault(
            "gathers all answers in one buffer",
            &[stream::SEPARATE],
            writing(|call, mut event| {
                let text = event["content"].as_str().unwrap_or_default().to_owned();
                call.state.memory("answer", |answer| match event["type"].as_str() {
                    Some("task") => *answer = "".into(),
                    Some("content") => retext(answer, |so_far| format!("{so_far}{text}")),
                    Some("done") => event["content"] = answer.clone(),
                    _ => {}
                });
                event_line(&event)
            }),
        ),
    ]
}

fn events() -> Vec<Vec<Fault>> {
    vec![
        fault(
            "leaves out the user message id",
            &[event::TASK],
            editing("task", |_, event| remove(event, "user_message_id")),
        ),
        fault("leaves out the status", &[event::CONNECTION], editing("connection", |_, event| remove(event, "status"))),
        fault(
            "trims each delta",
            &[event::CONTENT],
            editing("content", |_, event| retext(&mut event["content"], |text| text.trim().into())),
        ),
        fault(
            "sends the whole text so far",
            &[event::CONTENT],
            Front::editing_replies(|_, reply| {
                let mut so_far = String::new();
                reply.edit_events(move |mut event| {
                    if event["type"] == "content" && so_far.len() < 1000 {
                        so_far.push_str(event["content"].as_str().unwrap_or_default());
                        event["content"] = so_far.as_str().into();
                    }
                    event_line(&event)
                });
            }),
        ),
        fault(
            "sends reasoning as content",
            &[event::REASONING],
            editing("reasoning", |_, event| event["type"] = "content".into()),
        ),
        fault("sends no tool result", &[event::TOOL], editing("tool_result", |_, event| *event = Value::Null)),
        fault("has an empty done", &[event::DONE], editing("done", |_, event| event["content"] = "".into())),
        fault(
            "leaves out the assistant message id",
            &[event::DONE],
            editing("done", |_, event| remove(event, "assistant_message_id")),
        ),
        fault(
            "puts an error in a field of its own",
            &[event::ERROR],
            editing("error", |_, event| *event = json!({ "type": "error", "detail": event["message"] })),
        ),
        fault(
            "calls a failure done",
            &[event::ERROR],
            editing("error", |_, event| *event = json!({ "type": "done", "content": "", "assistant_message_id": "m" })),
        ),
    ]
}

fn conversations() -> Vec<Vec<Fault>> {
    vec![
        fault("makes up its own request id", &[ids::REQUEST], dropping("request_id")),
        fault(
            "gives every message one id",
            &[ids::FRESH],
            editing("done", |_, event| event["assistant_message_id"] = "message".into()),
        ),
        fault("never continues a conversation", &[conversation::IDS], dropping("conversation_id")),
        fault(
            "remembers nothing",
            &[conversation::MEMORY],
            replaying(|_, steps| match steps[..] {
                [Step::Echo(agentwire_spec::script::Echo::Turns)] => vec![Step::Say("0".into())],
                _ => steps,
            }),
        ),
        fault("ignores include history", &[conversation::INCLUDE_HISTORY], dropping("include_history")),
        fault(
            "saves no answer",
            &[history::MESSAGES],
            in_history(|history| {
                history["messages"]
                    .as_array_mut()
                    .expect("a list")
                    .retain(|message| message["role"] == "user" || message["metadata"]["status"] == "error");
            }),
        ),
        fault(
            "does not mark an error",
            &[history::ERRORS],
            in_history(|history| {
                each(&mut history["messages"], |message| {
                    if message["role"] != "user" {
                        remove(&mut message["metadata"], "status")
                    }
                })
            }),
        ),
        fault("keeps no title", &[history::DETAILS], in_history(|history| history["title"] = Value::Null)),
        fault(
            "keeps its history in memory",
            &[history::RESTART],
            Front::editing_replies(|call, reply| {
                let (state, asked) = (call.state.clone(), call.json()["conversation"].to_string());
                if call.json()["action"] == "conversation-history" && state.recall(&asked).is_null() {
                    *reply = Reply::refusal(404);
                }
                reply.edit_events(move |event| {
                    state.remember(&event["conversation_id"].to_string(), true);
                    event_line(&event)
                });
            }),
        ),
        // It takes two failures in one conversation and then another task, which no check of a single rule sends.
        fault(
            "forgets a conversation in which two tasks failed",
            &[conversation::MEMORY, generated::SEQUENCES],
            replaying(|call, steps| {
                let name = call.json()["conversation_id"].to_string();
                let failures = call.state.recall(&name).as_u64().unwrap_or(0);
                match steps.last() {
                    Some(Step::Fail(_)) if name != "null" => drop(call.state.remember(&name, failures + 1)),
                    Some(Step::Echo(_)) if failures >= 2 => return vec![Step::Say("99".into())],
                    _ => {}
                }
                steps
            }),
        ),
    ]
}

fn cancels() -> Vec<Vec<Fault>> {
    vec![
        fault(
            "cancels without naming the task",
            &[cancel::REPLY],
            replying::<CancelTask>(|_, reply| remove(reply, "request_id")),
        ),
        fault(
            "only says that it cancels",
            &[cancel::STOPS],
            Front::serving(async |call| match call.json()["request_id"].clone() {
                id @ Value::String(_) if call.is::<CancelTask>() => {
                    Reply::new(200, &json!({ "success": true, "request_id": id }))
                }
                _ => call.forward().await,
            }),
        ),
        fault(
            "cancels the newest task for an unknown id",
            &[cancel::ONLY_NAMED],
            Front::serving(async |call| {
                let mut reply = call.forward().await;
                if reply.json()["success"] == false {
                    call.with_field("request_id", call.state.recall("newest")).forward().await;
                }
                reply.edit_events(move |event| {
                    if event["type"] == "task" {
                        call.state.remember("newest", event["request_id"].clone());
                    }
                    event_line(&event)
                });
                reply
            }),
        ),
    ]
}
