//! Reads a streamed completion. This is the only place that decides how it has ended. Only a complete answer is a
//! success.

use std::time::Duration;

use agentwire_support::json::{Mender, has_more_values};
use agentwire_support::lines::{Lines, data_of};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use serde_json::Value;
use tokio::time::{Instant, timeout};

use super::rejection::provider_message;
use super::think::ThinkSplitter;
use crate::engine::relay::Relay;
use crate::engine::{Halt, Output};

/// The values of `finish_reason` that mean the model has finished normally.
const FINISHED: [&str; 8] = ["stop", "end_turn", "stop_sequence", "eos", "eos_token", "end", "complete", "normal"];

/// The values of `finish_reason` that mean the model has reached a token limit.
const CUT: [&str; 3] = ["length", "max_tokens", "max_output_tokens"];

/// The known fields of a delta: those that we read, and those that only repeat or label them.
const DELTA_FIELDS: [&str; 9] = [
    "role",
    "content",
    "refusal",
    "reasoning",
    "reasoning_content",
    "reasoning_details",
    "tool_calls",
    "function_call",
    "index",
];

const LINE_BYTES: usize = 64 << 20;
const CHUNK_VALUES: usize = 100_000;

/// How long to wait for the end of a stream once the answer is finished.
const LAST_CHUNKS: Duration = Duration::from_secs(2);

pub fn silence(span: Duration) -> String {
    format!("was silent for {}, which is its engine's `timeout`.", humantime::format_duration(span))
}

fn fail<T>(reason: impl Into<String>) -> Result<T, Halt> {
    Err(Halt::Failed(reason.into()))
}

pub struct Reply<'a, 'b> {
    relay: &'a mut Relay<'b>,
    /// The token limit that the caller asked for.
    max_tokens: Option<u32>,
    think: ThinkSplitter,
    mender: Mender,
    /// When the model last produced output. Comments and empty chunks do not count, because they are only keep-alives.
    last_progress: Instant,
    is_error_event: bool,
    has_begun: bool,
    has_refused: bool,
    has_unknown_field: bool,
    is_done: bool,
    finish_reason: Option<String>,
    tokens: Option<u64>,
}

impl<'a, 'b> Reply<'a, 'b> {
    pub fn new(relay: &'a mut Relay<'b>, max_tokens: Option<u32>) -> Self {
        Self {
            relay,
            max_tokens,
            think: ThinkSplitter::default(),
            mender: Mender::default(),
            last_progress: Instant::now(),
            is_error_event: false,
            has_begun: false,
            has_refused: false,
            has_unknown_field: false,
            is_done: false,
            finish_reason: None,
            tokens: None,
        }
    }

    /// Streams the reply. After a failure, the text so far is kept.
    pub async fn stream(mut self, body: Incoming, longest_silence: Duration) -> Result<(), Halt> {
        let read = self.read(body, longest_silence).await;
        self.relay.emit(self.think.finish()).await?;
        self.relay.flush().await?;
        read.and_then(|()| self.judge())?;
        if !self.relay.has_answered {
            self.relay.warn("The model finished with no answer.").await?;
        }
        Ok(())
    }

    fn judge(&self) -> Result<(), Halt> {
        let is_callers_limit =
            self.max_tokens.is_some_and(|most| self.tokens.is_none_or(|used| used + 1 >= most.into()));
        match self.finish_reason.as_deref() {
            _ if self.has_refused => fail("refused to answer."),
            Some(reason) if CUT.contains(&reason) && is_callers_limit => Ok(()),
            Some(reason) if CUT.contains(&reason) => {
                fail("cut the answer at the model's limit. Ask for less, or start a new chat.")
            }
            Some(reason) if !FINISHED.contains(&reason) => fail(format!("ended the answer with `{reason}`.")),
            None if !self.has_begun => fail("sent no stream of chat completions. Check the URL."),
            None if !self.is_done => fail("cut its stream before the answer was complete. Try again."),
            None if self.has_unknown_field => {
                fail("sent what agentwire does not understand, and did not finish its answer.")
            }
            _ if self.think.is_in_thought() => fail("ended in the middle of its reasoning."),
            // An empty answer is valid only after a normal finish reason, and with no unknown fields.
            reason if !self.relay.has_answered && (reason.is_none() || self.has_unknown_field) => {
                fail("sent an answer with no text.")
            }
            _ => Ok(()),
        }
    }

    async fn read(&mut self, mut body: Incoming, longest_silence: Duration) -> Result<(), Halt> {
        let (mut lines, mut is_open) = (Lines::new(LINE_BYTES), true);
        while is_open {
            let span = if self.finish_reason.is_some() { LAST_CHUNKS.min(longest_silence) } else { longest_silence };
            let frame = match span.checked_sub(self.last_progress.elapsed()) {
                Some(left) => timeout(left, body.frame()).await.ok(),
                None => None,
            };
            match frame {
                Some(Some(Ok(frame))) => lines.push(&frame.into_data().unwrap_or_default()),
                None if self.finish_reason.is_none() => return fail(silence(span)),
                _ => {
                    lines.finish();
                    is_open = false;
                }
            }
            while let Some(line) = lines.next_line().or_else(|error| fail(format!("sent garbage: {error}.")))? {
                self.take_line(line, is_open).await?;
                if self.is_done {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    async fn take_line(&mut self, line: &str, is_whole: bool) -> Result<(), Halt> {
        let error = |text: &str| fail(format!("failed in mid-answer: {}.", provider_message(text)));
        match (data_of(line).map(str::trim), line.split_once(':').unwrap_or((line, ""))) {
            (Some(""), _) | (None, ("" | "id" | "retry", _)) => {}
            (Some(data), _) if self.is_error_event => return error(data),
            (Some("[DONE]"), _) => self.is_done = true,
            (Some(data), _) if has_more_values(data.as_bytes(), CHUNK_VALUES) => return fail("sent a huge chunk."),
            (Some(data), _) => {
                self.has_begun = true;
                match serde_json::from_str(&self.mender.mend(data)) {
                    Ok(chunk) if is_error(&chunk) => return error(data),
                    Ok(chunk) => self.take_chunk(&chunk).await?,
                    Err(_) if !is_whole => {}
                    Err(cause) => return fail(format!("sent garbage: {cause}.")),
                }
            }
            (None, ("event", name)) => self.is_error_event = name.trim() == "error",
            (None, ("error", text)) => return error(text),
            (None, _) if line.contains(r#""error""#) => return error(line),
            (None, _) if self.has_begun && !line.trim().is_empty() => return fail(format!("sent garbage: {line}")),
            (None, _) => {}
        }
        Ok(())
    }

    async fn take_chunk(&mut self, chunk: &Value) -> Result<(), Halt> {
        let (choice, delta) = (&chunk["choices"][0], &chunk["choices"][0]["delta"]);
        if !is_empty(&delta["tool_calls"]) || !is_empty(&delta["function_call"]) {
            return fail("called a tool, though it was offered none.");
        }
        let fields = delta.as_object().into_iter().flatten().filter(|(name, _)| !DELTA_FIELDS.contains(&name.as_str()));
        let others = ["message", "text"].map(|name| (name, &choice[name])).into_iter().filter(|_| delta.is_null());
        // A chunk with neither choices nor usage has a format that we do not know.
        let is_unknown_format = chunk["choices"].as_array().is_none() && chunk["usage"].is_null();
        let all = chunk.as_object().into_iter().flatten().filter(|_| is_unknown_format);
        let others = others.chain(all.map(|(name, value)| (name.as_str(), value)));
        let unknown =
            fields.map(|(name, value)| (name.as_str(), value)).chain(others).find(|(_, value)| !is_empty(value));
        if let Some((name, _)) = unknown {
            self.has_unknown_field = true;
            self.relay
                .warn(&format!("The reply has a field `{name}` that agentwire does not understand. It is left out."))
                .await?;
        }
        let thought = ["reasoning_content", "reasoning"]
            .iter()
            .find_map(|&name| delta[name].as_str().filter(|it| !it.is_empty()));
        self.put(Output::Reasoning(thought.unwrap_or_default().into())).await?;
        for part in delta["content"].as_array().map_or(std::slice::from_ref(&delta["content"]), Vec::as_slice) {
            match (part.as_str().or(part["text"].as_str()), &part["thinking"]) {
                (Some(text), _) => {
                    for output in self.think.push(text) {
                        self.put(output).await?;
                    }
                }
                (_, Value::String(thought)) => self.put(Output::Reasoning(thought.clone())).await?,
                (_, Value::Array(parts)) => {
                    self.put(Output::Reasoning(parts.iter().filter_map(|part| part["text"].as_str()).collect()))
                        .await?;
                }
                _ if part.is_null() => {}
                _ => return fail("sent a part of its answer that is not text."),
            }
        }
        if let Some(refusal) = delta["refusal"].as_str().filter(|text| !text.is_empty()) {
            self.has_refused = true;
            self.put(Output::Content(refusal.into())).await?;
        }
        self.tokens = chunk["usage"]["completion_tokens"].as_u64().filter(|&tokens| tokens > 0).or(self.tokens);
        if let Some(reason) = choice["finish_reason"].as_str().filter(|reason| !matches!(*reason, "" | "null"))
            && self.finish_reason.is_none()
        {
            // A gateway may report `stop` even though its provider truncated the answer.
            let native = choice["native_finish_reason"].as_str().map(str::to_lowercase);
            let reason =
                native.filter(|native| CUT.contains(&native.as_str())).unwrap_or_else(|| reason.to_lowercase());
            (self.finish_reason, self.last_progress) = (Some(reason), Instant::now());
        }
        Ok(())
    }

    async fn put(&mut self, output: Output) -> Result<(), Halt> {
        if !matches!(&output, Output::Content(text) | Output::Reasoning(text) if text.is_empty()) {
            self.relay.emit(output).await?;
            self.last_progress = Instant::now();
        }
        Ok(())
    }
}

fn is_error(chunk: &Value) -> bool {
    !is_empty(&chunk["error"])
        || !is_empty(&chunk["choices"][0]["error"])
        || chunk["object"] == "error"
        || chunk["type"] == "error"
        || !is_empty(&chunk["detail"])
        || chunk["base_resp"]["status_code"].as_u64().is_some_and(|code| code != 0)
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.values().all(is_empty),
        _ => false,
    }
}
