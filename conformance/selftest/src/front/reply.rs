//! A reply on its way through the front.

use std::io::{self, Write};

use agentwire_spec::JSON;
use agentwire_spec::limits::EVENT_LINE_BYTES;
use agentwire_spec::winclaw::LINE_SEPARATORS;
use agentwire_support::lines::{Lines, data_of};
use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use http::{HeaderMap, HeaderValue};
use serde_json::{Value, json};

/// A reply.
pub struct Reply {
    /// The status.
    pub status: u16,
    /// The headers, without those for framing.
    pub headers: HeaderMap,
    /// The body.
    pub body: Body,
}

/// The body of a reply.
pub enum Body {
    /// Sent with `Content-Length`.
    Whole(Bytes),
    /// Sent a chunk at a time. An error aborts the connection.
    Stream(BoxStream<'static, io::Result<Bytes>>),
    /// The connection is closed with no reply at all.
    HangUp,
}

/// An event as the reference would frame it, without the line for its name.
pub fn event_line(event: &Value) -> String {
    let escape = |line: String, separator: &char| line.replace(*separator, &format!("\\u{:04x}", *separator as u32));
    LINE_SEPARATORS.iter().fold(format!("data: {event}\n\n"), escape)
}

impl Reply {
    /// A JSON reply with OpenBot's usual headers.
    pub fn new(status: u16, body: &Value) -> Self {
        let mut reply = Self { status, headers: HeaderMap::new(), body: Body::Whole(body.to_string().into()) };
        reply.set_header("content-type", JSON);
        reply.set_header("cache-control", "no-store");
        reply
    }

    /// A well-formed refusal.
    pub fn refusal(status: u16) -> Self {
        Self::new(status, &json!({ "error": "Refused." }))
    }

    /// No reply.
    pub fn hang_up() -> Self {
        Self { status: 500, headers: HeaderMap::new(), body: Body::HangUp }
    }

    /// Whether the status is a 2xx.
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// Sets a header.
    pub fn set_header(&mut self, name: &'static str, value: &str) {
        self.headers.insert(name, HeaderValue::from_str(value).expect("a valid header"));
    }

    /// The body as JSON, or null.
    pub fn json(&self) -> Value {
        match &self.body {
            Body::Whole(bytes) => serde_json::from_slice(bytes).unwrap_or_default(),
            _ => Value::Null,
        }
    }

    /// Edits a JSON body.
    pub fn edit(&mut self, edit: impl FnOnce(&mut Value)) {
        let mut json = self.json();
        if !json.is_null() {
            edit(&mut json);
            self.body = Body::Whole(json.to_string().into());
        }
    }

    /// Replaces a streamed body with the result of `edit`.
    pub fn edit_stream(
        &mut self,
        edit: impl FnOnce(BoxStream<'static, io::Result<Bytes>>) -> BoxStream<'static, io::Result<Bytes>>,
    ) {
        if let Body::Stream(bytes) = &mut self.body {
            *bytes = edit(std::mem::replace(bytes, stream::empty().boxed()));
        }
    }

    /// Compresses the body. A stream that is not `flushed` stays in the compressor until it ends.
    pub fn gzip(&mut self, flushed: bool) {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        let mut compress = move |bytes: Option<Bytes>| {
            match bytes {
                Some(bytes) if flushed => encoder.write_all(&bytes).and_then(|()| encoder.flush())?,
                Some(bytes) => encoder.write_all(&bytes)?,
                None => encoder.try_finish()?,
            }
            io::Result::Ok(Bytes::from(std::mem::take(encoder.get_mut())))
        };
        if let Body::Whole(bytes) = &self.body {
            self.body = Body::Stream(stream::iter([Ok(bytes.clone())]).boxed());
        }
        self.set_header("content-encoding", "gzip");
        let end = stream::iter([Ok(None)]);
        self.edit_stream(|bytes| bytes.map_ok(Some).chain(end).map(move |bytes| compress(bytes?)).boxed());
    }

    /// Replaces each event of a stream, and the lines around it, with the text that `write` returns for it.
    pub fn edit_events(&mut self, mut write: impl FnMut(Value) -> String + Send + 'static) {
        let mut lines = Lines::new(EVENT_LINE_BYTES);
        let rewrite = move |bytes: Bytes| {
            lines.push(&bytes);
            let mut text = String::new();
            while let Some(line) = lines.next_line().expect("the reference sends lines") {
                text.extend(
                    data_of(line).map(|json| write(serde_json::from_str(json).expect("the reference sends JSON"))),
                );
            }
            Bytes::from(text)
        };
        self.edit_stream(|bytes| bytes.map_ok(rewrite).boxed());
    }
}
