//! Reads an event stream however its bytes are cut.
//!
//! A standard SSE decoder will not do. It hides the framing that the suite judges, and it would join the `data` lines
//! of the vendor's sample, which have no blank line between them, into one event.

use super::{Event, Mender};
use crate::limits::EVENT_LINE_BYTES;

/// Why a stream cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// A line is over [`EVENT_LINE_BYTES`].
    #[error("a line of the stream is over the limit of {EVENT_LINE_BYTES} bytes")]
    LineTooLong,
    /// A line is not UTF-8.
    #[error("a line of the stream is not UTF-8")]
    NotUtf8,
    /// A `data` line holds no event.
    #[error("a `data` line of the stream is not an event: {0}")]
    NotAnEvent(#[from] serde_json::Error),
}

/// Splits bytes into lines at LF, CRLF or CR.
#[derive(Debug, Default)]
pub struct Lines {
    buffer: Vec<u8>,
    /// Where the next line starts.
    start: usize,
    /// How far that line is known to have no ending, so that a long one is searched once.
    searched: usize,
    after_cr: bool,
}

impl Lines {
    /// Takes the next bytes. Call [`next_line`](Self::next_line) until it gives `None` before pushing more.
    pub fn push(&mut self, bytes: &[u8]) {
        self.buffer.drain(..self.start);
        self.searched -= self.start;
        self.start = 0;
        self.buffer.extend_from_slice(bytes);
    }

    /// Takes the end of the stream, which also ends a last line that has no ending.
    pub fn finish(&mut self) {
        if self.start < self.buffer.len() {
            self.push(b"\n");
        }
    }

    /// The next whole line, without its ending.
    pub fn next_line(&mut self) -> Result<Option<&str>, ReadError> {
        if self.after_cr && self.start < self.buffer.len() {
            self.after_cr = false;
            self.start += usize::from(self.buffer[self.start] == b'\n');
            self.searched = self.start;
        }
        let ending = memchr::memchr2(b'\n', b'\r', &self.buffer[self.searched..]).map(|at| self.searched + at);
        self.searched = ending.unwrap_or(self.buffer.len());
        if self.searched - self.start > EVENT_LINE_BYTES {
            return Err(ReadError::LineTooLong);
        }
        let Some(end) = ending else { return Ok(None) };
        let line = &self.buffer[self.start..end];
        self.after_cr = self.buffer[end] == b'\r';
        (self.start, self.searched) = (end + 1, end + 1);
        str::from_utf8(line).map(Some).map_err(|_| ReadError::NotUtf8)
    }
}

/// The value of a `data` line, or `None` for any other line.
pub fn data_of(line: &str) -> Option<&str> {
    let value = line.trim_start_matches('\u{feff}').strip_prefix("data:")?;
    Some(value.strip_prefix(' ').unwrap_or(value))
}

/// Reads events as a client wants them: each `data` line is one, and all other lines are passed over.
#[derive(Debug, Default)]
pub struct EventReader {
    lines: Lines,
    mender: Mender,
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
