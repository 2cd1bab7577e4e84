//! A streamed completion.

use std::time::Duration;

use agentwire_spec::winclaw::{Lines, Mender, data_of};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use serde_json::Value;
use tokio::time::{Instant, timeout};

use super::rejection::quote;
use crate::engine::voice::Voice;
use crate::engine::{Context, Halt, Output};

pub fn silence(span: Duration) -> String {
    format!("was silent for {}, which is its engine's `timeout`.", humantime::format_duration(span))
}

pub async fn stream(mut body: Incoming, patience: Duration, context: &Context) -> Result<(), Halt> {
    let (mut lines, mut mender, mut voice) = (Lines::default(), Mender::default(), Voice::new(context));
    // Comments keep a connection open, and say nothing about the model.
    let (mut last_heard, mut has_begun, mut is_whole) = (Instant::now(), false, false);
    let mut is_open = true;
    while is_open {
        match timeout(patience.saturating_sub(last_heard.elapsed()), body.frame()).await {
            Ok(Some(Ok(frame))) => lines.push(&frame.into_data().unwrap_or_default()),
            Err(_) if !is_whole => return Err(Halt::Failed(silence(patience))),
            _ => {
                lines.finish();
                is_open = false;
            }
        }
        while let Some(line) = lines.next_line().map_err(|error| Halt::Failed(format!("sent garbage: {error}.")))? {
            let Some(data) = data_of(line).map(str::trim).filter(|data| !data.is_empty()) else { continue };
            if data == "[DONE]" {
                return Ok(());
            }
            has_begun = true;
            let chunk: Value = match serde_json::from_str(&mender.mend(data)) {
                Ok(chunk) => chunk,
                Err(_) if !is_open => break,
                Err(error) => return Err(Halt::Failed(format!("sent garbage: {error}."))),
            };
            is_whole |= pass_on(&chunk, &mut voice).await?;
            last_heard = Instant::now();
        }
    }
    match (is_whole, has_begun) {
        (true, _) => Ok(()),
        (_, true) => Err(Halt::Failed("cut its stream before the answer was whole. Try again.".into())),
        _ => Err(Halt::Failed("sent no stream of chat completions. Check the URL.".into())),
    }
}

/// True if the chunk ends the answer.
async fn pass_on(chunk: &Value, voice: &mut Voice<'_>) -> Result<bool, Halt> {
    if !chunk["error"].is_null() {
        return Err(Halt::Failed(format!("failed in mid-answer: {}.", quote(&chunk.to_string()))));
    }
    let choice = &chunk["choices"][0];
    let text = |keys: [&str; 2]| keys.iter().find_map(|&key| choice["delta"][key].as_str()).unwrap_or_default().into();
    voice.emit(Output::Reasoning(text(["reasoning_content", "reasoning"]))).await?;
    voice.emit(Output::Content(text(["content", "refusal"]))).await?;
    match choice["finish_reason"].as_str() {
        Some(reason @ ("content_filter" | "error")) => Err(Halt::Failed(format!("ended the answer with `{reason}`."))),
        reason => Ok(reason.is_some_and(|reason| !reason.is_empty())),
    }
}
