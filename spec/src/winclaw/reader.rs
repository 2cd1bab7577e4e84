//! Reads an event stream however its bytes are cut.
//!
//! A standard SSE decoder cannot be used. It hides the framing that the suite judges, and it would join the `data`
//! lines of the vendor's sample, which have no blank line between them, into one event.

use agentwire_support::json::Mender;
use agentwire_support::lines::{LineError, Lines, data_of};

use super::Event;
use crate::limits::EVENT_LINE_BYTES;

/// Why a stream cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// A line is over [`EVENT_LINE_BYTES`], or is not UTF-8.
    #[error(transparent)]
    Line(#[from] LineError),
    /// A `data` line holds no event.
    #[error("a `data` line of the stream is not an event: {0}")]
    NotAnEvent(#[from] serde_json::Error),
}

/// Reads events as a client wants them: each `data` line is one, and all other lines are skipped.
#[derive(Debug)]
pub struct EventReader {
    lines: Lines,
    mender: Mender,
}

impl Default for EventReader {
    fn default() -> Self {
        Self { lines: Lines::new(EVENT_LINE_BYTES), mender: Mender::default() }
    }
}

impl EventReader {
    /// Takes the next bytes. Call [`next_event`](Self::next_event) until it gives `None` before pushing more.
    pub fn push(&mut self, bytes: &[u8]) {
        self.lines.push(bytes);
    }

    /// Takes the end of the stream.
    pub fn finish(&mut self) {
        self.lines.finish();
    }

    /// The next whole event.
    pub fn next_event(&mut self) -> Result<Option<Event>, ReadError> {
        while let Some(line) = self.lines.next_line()? {
            if let Some(json) = data_of(line).filter(|json| !json.trim().is_empty()) {
                return Ok(Some(serde_json::from_str(&self.mender.mend(json))?));
            }
        }
        Ok(None)
    }
}
