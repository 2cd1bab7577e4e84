//! Serializes events.

use std::io::{self, Write};

use agentwire_spec::winclaw::*;
use bytes::Bytes;
use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

use crate::core::Batch;
use crate::turn::{Output, TaskEnd};

/// An event with more fields than the specification requires for its type.
#[derive(Serialize)]
struct Tagged<T> {
    r#type: &'static str,
    #[serde(flatten)]
    fields: T,
}

#[derive(Serialize)]
struct Coded<'a> {
    #[serde(flatten)]
    error: ErrorEvent,
    code: &'a str,
}

pub fn error<'a>(code: &'a str, message: &str) -> impl Serialize + use<'a> {
    Tagged { r#type: ErrorEvent::NAME, fields: Coded { error: ErrorEvent::new(message), code } }
}

pub fn frame(event: &impl Serialize) -> Bytes {
    let mut bytes = Vec::new();
    write(&mut bytes, event);
    bytes.into()
}

/// The first two events. In the vendor's example, only these have an `event` line.
pub fn opening(task: TaskEvent) -> Bytes {
    let connection = ConnectionEvent { status: "connected".into() };
    let mut bytes = Vec::new();
    for (name, event) in [(TaskEvent::NAME, Event::Task(task)), (ConnectionEvent::NAME, Event::Connection(connection))]
    {
        bytes.extend_from_slice(format!("event: {name}\n").as_bytes());
        write(&mut bytes, &event);
    }
    bytes.into()
}

pub fn batch(batch: Batch) -> Bytes {
    let mut bytes = Vec::with_capacity(batch.bytes);
    for output in batch.outputs {
        match output {
            Output::Content(content) => write(&mut bytes, &Event::Content(ContentEvent { content })),
            Output::Reasoning(content) => write(&mut bytes, &Event::Reasoning(ReasoningEvent { content })),
            Output::ToolCall(fields) => write(&mut bytes, &Tagged { r#type: ToolCallEvent::NAME, fields }),
            Output::ToolResult(fields) => write(&mut bytes, &Tagged { r#type: ToolResultEvent::NAME, fields }),
        }
    }
    match batch.end {
        Some(TaskEnd::Done { message_id, answer }) => {
            write(&mut bytes, &Event::Done(DoneEvent { content: answer, assistant_message_id: message_id }));
        }
        Some(TaskEnd::Error { code, message }) => write(&mut bytes, &error(code, &message)),
        None => {}
    }
    bytes.into()
}

fn write(bytes: &mut Vec<u8>, event: &impl Serialize) {
    bytes.extend_from_slice(b"data: ");
    event.serialize(&mut Serializer::with_formatter(&mut *bytes, OneLine)).expect("events are plain JSON");
    bytes.extend_from_slice(b"\n\n");
}

/// A JSON formatter that also escapes the [`LINE_SEPARATORS`].
struct OneLine;

impl Formatter for OneLine {
    fn write_string_fragment<W: ?Sized + Write>(&mut self, writer: &mut W, mut text: &str) -> io::Result<()> {
        if !text.is_ascii() {
            while let Some((at, separator)) = text.char_indices().find(|(_, c)| LINE_SEPARATORS.contains(c)) {
                write!(writer, "{}\\u{:04x}", &text[..at], u32::from(separator))?;
                text = &text[at + separator.len_utf8()..];
            }
        }
        writer.write_all(text.as_bytes())
    }
}
