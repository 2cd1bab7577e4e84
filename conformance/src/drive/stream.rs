//! Reads a task's events as they arrive, and records a miss for each invalid line.

use std::rc::Rc;

use agentwire_spec::Requirement;
use agentwire_spec::limits::EVENT_LINE_BYTES;
use agentwire_spec::requirements::winclaw::{event, stream};
use agentwire_spec::winclaw::{EVENTS, Event, LINE_SEPARATORS, TaskEvent};
use agentwire_support::json::Mender;
use agentwire_support::lines::{LineError, Lines, data_of};
use serde::Deserialize;
use serde_json::Value;
use tokio::time::Instant;

use crate::runner::{Checked, Cx, quote};
use crate::wire::{Exchange, Response};

/// A longer stream is treated as endless. No check asks for even a quarter of this size.
const STREAM_BYTES: usize = 8 << 20;

pub struct Stream {
    cx: Cx,
    pub(super) exchange: Rc<Exchange>,
    response: Response,
    lines: Lines,
    mender: Mender,
    bytes: usize,
    /// When the last bytes arrived.
    pub last_bytes: Instant,
    /// Whether a `data` line has arrived since the last blank line.
    after_data: bool,
    has_seen_event: bool,
    /// The events so far, of the kinds that the specification knows.
    pub events: Vec<Event>,
    /// The requirement that forbids events after `done` or `error`. A different one applies after a cancel.
    pub(super) one_last_event: Requirement,
    /// How the reply has ended, if it has.
    pub(super) end: Option<std::io::Result<()>>,
}

impl Stream {
    pub(super) fn new(cx: &Cx, exchange: Rc<Exchange>, response: Response) -> Self {
        Self {
            cx: cx.clone(),
            exchange,
            response,
            lines: Lines::new(EVENT_LINE_BYTES),
            mender: Mender::default(),
            bytes: 0,
            last_bytes: Instant::now(),
            after_data: false,
            has_seen_event: false,
            events: Vec::new(),
            one_last_event: stream::ENDING,
            end: None,
        }
    }

    /// Reads until the events are as `wanted`, or the reply ends. A timeout is charged to `promise`.
    pub async fn read_until(
        &mut self,
        promise: Requirement,
        expected: &str,
        wanted: impl Fn(&[Event]) -> bool,
    ) -> Checked {
        let (cx, exchange) = (self.cx.under(promise), self.exchange.clone());
        let read = async {
            while self.end.is_none() && !wanted(&self.events) {
                self.read_some(&cx).await?;
            }
            Ok(())
        };
        cx.point_at(&exchange);
        cx.within(cx.run.turn_timeouts(), expected, read).await??;
        // If closing the connection ends the reply, a crash looks like a normal end.
        if self.end.as_ref().is_some_and(|end| end.is_err() || self.last().is_none()) {
            cx.ensure_alive().await?;
        }
        cx.point_at(&exchange);
        Ok(())
    }

    /// Reads until the reply has ended.
    pub async fn read_without_deadline(&mut self) -> Checked {
        let cx = self.cx.clone();
        while self.end.is_none() {
            self.read_some(&cx).await?;
        }
        Ok(())
    }

    async fn read_some(&mut self, cx: &Cx) -> Checked {
        match self.response.chunk().await {
            Ok(Some(bytes)) => {
                self.bytes += bytes.len();
                self.last_bytes = Instant::now();
                self.lines.push(&bytes);
            }
            Ok(None) => {
                self.lines.finish();
                self.end = Some(Ok(()));
            }
            Err(error) => self.end = Some(Err(error)),
        }
        cx.point_at(&self.exchange);
        if self.is_too_long() {
            return Err(cx.under(stream::ENDING).miss("the stream to end", format!("more than {STREAM_BYTES} bytes")));
        }
        loop {
            match self.lines.next_line().map(|line| line.map(str::to_owned)) {
                Ok(Some(line)) => self.take_line(&line)?,
                Ok(None) => return Ok(()),
                Err(LineError::NotUtf8) => return Err(cx.under(stream::ENCODING).miss("UTF-8", "other bytes")),
                Err(error) => return Err(cx.under(stream::DATA_LINES).miss("lines", error.to_string())),
            }
        }
    }

    fn take_line(&mut self, line: &str) -> Checked {
        let cx = self.cx.clone();
        let Some(data) = data_of(line) else {
            self.after_data &= !line.is_empty();
            return Ok(());
        };
        if !line.starts_with("data: ") {
            cx.note(stream::DATA_LINES, "a line that begins with `data: `", quote(&line));
        }
        if std::mem::replace(&mut self.after_data, true) {
            cx.note(stream::BLANK_LINES, "a blank line after each event", "two `data` lines with none between");
        }
        if data.contains(LINE_SEPARATORS) {
            cx.note(stream::ENCODING, "U+0085, U+2028 and U+2029 as escapes", "one of them unescaped");
        } else if !data.is_ascii() && !self.declares_utf8() {
            cx.note(stream::ENCODING, "`charset=utf-8` on a stream that is not ASCII", "none");
        }
        match serde_json::from_str::<Value>(&self.mender.mend(data)) {
            Ok(document) if document["type"].is_string() => self.take_event(&self.excuse_echoes(document)),
            _ => {
                Err(cx.under(stream::DATA_LINES).miss("a JSON object with a `type` in each `data` line", quote(&line)))
            }
        }
    }

    /// If the request had an id of the wrong type and the event only echoes it, the event is not invalid. Converts such
    /// ids to strings before validation.
    fn excuse_echoes(&self, mut event: Value) -> Value {
        if event["type"] == "task"
            && let Ok(Value::Object(sent)) = serde_json::from_slice(&self.exchange.request.body)
        {
            for (field, value) in sent.iter().filter(|(_, value)| !value.is_string() && !value.is_null()) {
                if event[field] == *value {
                    event[field] = value.to_string().into();
                }
            }
        }
        event
    }

    fn declares_utf8(&self) -> bool {
        let content_type = self.response.header("content-type").to_ascii_lowercase().replace(['"', '-'], "");
        content_type.split(';').any(|parameter| parameter.trim() == "charset=utf8")
    }

    fn take_event(&mut self, document: &Value) -> Checked {
        let cx = &self.cx;
        let name = document["type"].as_str().unwrap_or_default();
        let known = EVENTS.iter().find(|event| event.name == name).map(|event| (event.schema)());
        let event = match known {
            Some(schema) => {
                cx.validate(schema, Some(document));
                let unreadable = |error: serde_json::Error| {
                    cx.under(schema.requirement)
                        .miss(format!("JSON that fits the schema {}", schema.name), error.to_string())
                };
                Event::deserialize(document).map_err(unreadable)?
            }
            None => Event::Unknown,
        };
        if self.last().is_some() {
            return Err(cx.under(self.one_last_event).miss("no event after `done` or `error`", format!("`{name}`")));
        }
        let is_in_order = match (&event, self.events.as_slice()) {
            (Event::Error(_), _) => true,
            (Event::Task(_), _) => !self.has_seen_event,
            (Event::Unknown, _) => self.has_seen_event,
            (Event::Connection(_), earlier) => earlier.len() == 1,
            (_, earlier) => earlier.len() >= 2,
        };
        if !is_in_order {
            let found = format!("`{name}` as event {}", self.events.len() + 1);
            cx.note(stream::OPENING, "one `task`, one `connection`, and only then the rest", found);
        }
        if let Event::Error(error) = &event
            && [&error.message, &error.error].iter().any(|field| !field.as_ref().is_some_and(Value::is_string))
        {
            cx.note(event::ERROR_FIELDS, "the text in both `message` and `error`", "only one of them");
        }
        self.has_seen_event = true;
        self.events.extend((event != Event::Unknown).then_some(event));
        Ok(())
    }

    /// Whether the stream is longer than the suite will read.
    pub fn is_too_long(&self) -> bool {
        self.bytes > STREAM_BYTES
    }

    /// The `done` or `error` event, once it has come.
    pub fn last(&self) -> Option<&Event> {
        self.events.last().filter(|event| event.is_terminal())
    }

    /// Waits for the `task` event of a task that may go on for long.
    pub async fn ids(&mut self) -> Checked<TaskEvent> {
        self.read_until(stream::LIVE, "the `task` event while the task runs", |events| !events.is_empty()).await?;
        match self.events.first() {
            Some(Event::Task(ids)) => Ok(ids.clone()),
            other => Err(self.cx.under(stream::OPENING).miss("`task` as the first event", quote(&other))),
        }
    }

    /// The `content` events so far, joined.
    pub fn content(&self) -> String {
        self.events
            .iter()
            .filter_map(|event| if let Event::Content(it) = event { Some(it.content.as_str()) } else { None })
            .collect()
    }
}
