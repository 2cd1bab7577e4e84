//! The puppet as a model behind an OpenAI-compatible endpoint.

use std::convert::Infallible;
use std::io;
use std::time::SystemTime;

use agentwire_spec::JSON;
use agentwire_spec::script::{Effect, Player};
use agentwire_spec::winclaw::EVENT_STREAM;
use anyhow::{Result, bail};
use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use http::header::CONTENT_TYPE;
use http::{Request, Response, StatusCode};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, Limited, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::mpsc;

use super::{steps_for, text_of};

const MODEL: &str = "puppet";
const BODY_BYTES: usize = 64 << 20;
const UNSENT_DELTAS: usize = 64;

type Reply = Response<UnsyncBoxBody<Bytes, Infallible>>;

/// A field of the message and the text to append to it, or the reason why the turn fails.
type Delta = Result<(&'static str, String), String>;

pub async fn serve(listener: TcpListener) -> io::Result<Infallible> {
    loop {
        let (socket, _) = listener.accept().await?;
        let _ = socket.set_nodelay(true);
        let service = service_fn(async |request| Ok::<_, Infallible>(respond(request).await));
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(socket), service));
    }
}

async fn respond(request: Request<Incoming>) -> Reply {
    let (head, body) = request.into_parts();
    if head.uri.path().ends_with("/models") {
        let model = json!({ "id": MODEL, "object": "model", "created": 0, "owned_by": "agentwire" });
        return whole(StatusCode::OK, json!({ "object": "list", "data": [model] }));
    }
    if !head.uri.path().ends_with("/chat/completions") {
        return whole(StatusCode::NOT_FOUND, error("There are only /v1/chat/completions and /v1/models."));
    }
    let body = Limited::new(body, BODY_BYTES).collect().await.map(|body| body.to_bytes()).unwrap_or_default();
    let Some(request) = serde_json::from_slice::<Value>(&body).ok().filter(|it| it["messages"].is_array()) else {
        return whole(StatusCode::BAD_REQUEST, error("The body is not JSON with `messages`."));
    };
    let mut deltas = play(&request).boxed().peekable();
    // Use a 4xx, because hosts retry after a 5xx, which would play the script twice.
    if let Some(Err(reason)) = std::pin::Pin::new(&mut deltas).peek().await {
        return whole(StatusCode::BAD_REQUEST, error(reason));
    }
    if request["stream"] == true { streamed(deltas) } else { gathered(deltas).await }
}

/// Plays the script in the request. Playing stops when the stream is dropped, which happens when a host cancels.
fn play(request: &Value) -> impl Stream<Item = Delta> + use<> {
    let of_users: Vec<_> =
        request["messages"].as_array().into_iter().flatten().filter(|it| it["role"] == "user").collect();
    let input = of_users.last().map(|message| text_of(&message["content"])).unwrap_or_default();
    let earlier_turns = of_users.len().saturating_sub(1) as u64;
    let (put, mut deltas) = mpsc::channel(UNSENT_DELTAS);
    tokio::spawn(async move {
        if let Err(error) = perform(&input, earlier_turns, &put).await {
            let _ = put.send(Err(error.to_string())).await;
        }
    });
    stream::poll_fn(move |context| deltas.poll_recv(context))
}

async fn perform(input: &str, earlier_turns: u64, put: &mpsc::Sender<Delta>) -> Result<()> {
    for effect in Player::new(&steps_for(input)?, input, earlier_turns) {
        match effect? {
            Effect::Say(text) => put.send(Ok(("content", text.into()))).await?,
            Effect::Think(text) => put.send(Ok(("reasoning_content", text.into()))).await?,
            Effect::Sleep(span) => drop(tokio::time::timeout(span, put.closed()).await),
            _ => bail!(
                "a model's endpoint cannot play these steps: {}",
                super::Route::OpenAi.unplayable_steps().join(", ")
            ),
        }
    }
    Ok(())
}

fn streamed(deltas: impl Stream<Item = Delta> + Send + Unpin + 'static) -> Reply {
    let envelope = envelope("chat.completion.chunk");
    let chunk = move |delta: Value, finish_reason: Option<&str>| {
        let mut chunk = envelope.clone();
        chunk["choices"] = json!([{ "index": 0, "delta": delta, "finish_reason": finish_reason }]);
        format!("data: {chunk}\n\n")
    };
    let events = deltas.map(Some).chain(stream::iter([None])).scan(false, move |has_failed, delta| {
        std::future::ready((!*has_failed).then(|| match delta {
            Some(Ok((field, text))) => chunk(json!({ "role": "assistant", field: text }), None),
            Some(Err(reason)) => {
                *has_failed = true;
                format!("data: {}\n\n", error(&reason))
            }
            None => chunk(json!({}), Some("stop")) + "data: [DONE]\n\n",
        }))
    });
    reply(
        StatusCode::OK,
        EVENT_STREAM,
        StreamBody::new(events.map(|event| Ok(Frame::data(event.into())))).boxed_unsync(),
    )
}

async fn gathered(mut deltas: impl Stream<Item = Delta> + Unpin) -> Reply {
    let mut message = json!({ "role": "assistant", "content": "" });
    while let Some(delta) = deltas.next().await {
        match delta {
            Ok((field, text)) => match &mut message[field] {
                Value::String(so_far) => so_far.push_str(&text),
                absent => *absent = text.into(),
            },
            Err(reason) => return whole(StatusCode::BAD_REQUEST, error(&reason)),
        }
    }
    let mut completion = envelope("chat.completion");
    completion["choices"] = json!([{ "index": 0, "message": message, "finish_reason": "stop" }]);
    whole(StatusCode::OK, completion)
}

fn envelope(object: &str) -> Value {
    let created = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    json!({ "id": uuid::Uuid::new_v4().to_string(), "object": object, "created": created, "model": MODEL })
}

fn error(message: &str) -> Value {
    json!({ "error": { "message": message, "type": "invalid_request_error" } })
}

fn whole(status: StatusCode, json: Value) -> Reply {
    reply(status, JSON, Full::from(json.to_string()).boxed_unsync())
}

fn reply(status: StatusCode, media_type: &str, body: UnsyncBoxBody<Bytes, Infallible>) -> Reply {
    Response::builder().status(status).header(CONTENT_TYPE, media_type).body(body).expect("the head is valid")
}
