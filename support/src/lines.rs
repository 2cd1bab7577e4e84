//! Reads the lines of a stream that arrives in pieces, such as server-sent events.

/// Why a line cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum LineError {
    /// It has more than this many bytes.
    #[error("a line of the stream is over the limit of {0} bytes")]
    TooLong(usize),
    /// It is not UTF-8.
    #[error("a line of the stream is not UTF-8")]
    NotUtf8,
}

/// Splits bytes into lines at LF, CRLF or CR.
#[derive(Debug)]
pub struct Lines {
    limit: usize,
    buffer: Vec<u8>,
    /// Where the next line starts.
    start: usize,
    /// Where the search for its ending goes on, so that a long line is searched only once.
    searched: usize,
    after_cr: bool,
}

impl Lines {
    /// A line may have at most `limit` bytes, not counting its ending.
    pub fn new(limit: usize) -> Self {
        Self { limit, buffer: Vec::new(), start: 0, searched: 0, after_cr: false }
    }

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
    pub fn next_line(&mut self) -> Result<Option<&str>, LineError> {
        if self.after_cr && self.start < self.buffer.len() {
            self.after_cr = false;
            self.start += usize::from(self.buffer[self.start] == b'\n');
            self.searched = self.start;
        }
        let ending = memchr::memchr2(b'\n', b'\r', &self.buffer[self.searched..]).map(|at| self.searched + at);
        self.searched = ending.unwrap_or(self.buffer.len());
        if self.searched - self.start > self.limit {
            return Err(LineError::TooLong(self.limit));
        }
        let Some(end) = ending else { return Ok(None) };
        let line = &self.buffer[self.start..end];
        self.after_cr = self.buffer[end] == b'\r';
        (self.start, self.searched) = (end + 1, end + 1);
        str::from_utf8(line).map(Some).map_err(|_| LineError::NotUtf8)
    }
}

/// The value of a `data` line of server-sent events, or `None` for any other line.
pub fn data_of(line: &str) -> Option<&str> {
    let value = line.trim_start_matches('\u{feff}').strip_prefix("data:")?;
    Some(value.strip_prefix(' ').unwrap_or(value))
}
