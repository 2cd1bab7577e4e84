//! What each fault does to a reply.

use std::time::Duration;

use agentwire_spec::Refusal;
use agentwire_spec::control::Fault;
use agentwire_spec::requirements::openbot::host;
use agentwire_spec::winclaw::Event;
use axum::body::Body;
use axum::response::Response;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use hyper::StatusCode;
use memchr::memmem;
use tokio::time::sleep;

/// A pause in a body makes the server flush, so the client usually receives the earlier bytes in a separate read.
const PAUSE: Duration = Duration::from_millis(1);

/// An error that makes the server close the connection immediately.
#[derive(Debug, thiserror::Error)]
#[error("an injected fault broke the connection")]
pub struct Broken;

pub fn refusal(status: u16) -> Refusal {
    let status = StatusCode::from_u16(status).expect("a planned fault has a real status");
    Refusal::new(status, host::ANSWERS, "This refusal is an injected fault.")
}

pub async fn reply(fault: Fault, response: Response) -> Result<Response, Broken> {
    match fault {
        Fault::Status(_) => Ok(response),
        Fault::Delay(span) => {
            sleep(span.into()).await;
            Ok(response)
        }
        Fault::LoseReply => Err(Broken),
        Fault::Cut(mut events) => Ok(response.map(|body| cut(body, move |chunk| after_events(chunk, &mut events)))),
        Fault::CutBytes(mut bytes) => Ok(response.map(|body| cut(body, move |chunk| after_bytes(chunk, &mut bytes)))),
        Fault::Trickle => Ok(response.map(trickle)),
    }
}

/// Forwards chunks until `find_cut` returns an offset at which to cut. The body always ends with an error.
fn cut(body: Body, find_cut: impl FnMut(&[u8]) -> Option<usize> + Send + 'static) -> Body {
    let kept = stream::unfold((Some(body.into_data_stream()), find_cut), async |(chunks, mut find_cut)| {
        let mut chunks = chunks?;
        let chunk = chunks.next().await?.ok()?;
        Some(match find_cut(&chunk) {
            Some(end) => (Ok(chunk.slice(..end)), (None, find_cut)),
            None => (Ok(chunk), (Some(chunks), find_cut)),
        })
    });
    Body::from_stream(kept.chain(stream::once(async {
        sleep(PAUSE).await;
        Err(Broken)
    })))
}

fn after_bytes(chunk: &[u8], left: &mut usize) -> Option<usize> {
    let taken = chunk.len().min(*left);
    *left -= taken;
    (*left == 0).then_some(taken)
}

/// A chunk of a stream holds whole events and comments, each ended by a blank line.
fn after_events(chunk: &[u8], left: &mut usize) -> Option<usize> {
    let mut start = 0;
    for end in memmem::find_iter(chunk, b"\n\n").map(|at| at + 2) {
        let data = chunk[start..end].split(|&byte| byte == b'\n').find_map(|line| line.strip_prefix(b"data: "));
        let event = data.and_then(|data| serde_json::from_slice::<Event>(data).ok());
        if *left == 0 || event.as_ref().is_some_and(Event::is_terminal) {
            return Some(start);
        }
        *left -= usize::from(event.is_some());
        start = end;
    }
    (*left == 0).then_some(start)
}

fn trickle(body: Body) -> Body {
    let bytes = body.into_data_stream().flat_map(|chunk| stream::iter(chunk.unwrap_or_default()));
    Body::from_stream(bytes.then(async |byte| {
        sleep(PAUSE).await;
        Ok::<_, Broken>(Bytes::from(vec![byte]))
    }))
}
