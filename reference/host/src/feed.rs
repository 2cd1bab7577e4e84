//! What a turn puts out, on its way from the engine to the history and, for a task, to the socket.

use std::mem;
use std::sync::{Mutex, MutexGuard};

use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::activity::Activity;
use crate::engine::Output;
use crate::excerpt::excerpt;

/// How far an engine may run ahead of its reader. It is also the size of a write when the engine is the faster.
const UNREAD_BYTES: usize = 64 << 10;

/// How a task ended, as stored.
#[derive(Debug, PartialEq)]
pub enum LastWord {
    Done { message_id: String, answer: String },
    Error { code: &'static str, message: String },
}

/// Output that the reader has yet to take.
#[derive(Debug, Default)]
pub struct Batch {
    pub outputs: Vec<Output>,
    pub bytes: usize,
    pub last_word: Option<LastWord>,
}

#[derive(Default)]
struct Text {
    said: String,
    answer_start: usize,
    activity: Activity,
    /// `None` if the turn has no reader.
    unread: Option<Batch>,
}

#[derive(Default)]
pub struct Feed {
    text: Mutex<Text>,
    /// Once it fires, the feed takes no more. So the history holds exactly what the reader was given.
    pub stopped: CancellationToken,
    filled: Notify,
    drained: Notify,
}

impl Feed {
    pub fn with_reader() -> Self {
        Self { text: Mutex::new(Text { unread: Some(Batch::default()), ..Text::default() }), ..Self::default() }
    }

    fn text(&self) -> MutexGuard<'_, Text> {
        self.text.lock().expect("nothing panics under this lock")
    }

    /// Adds output, then waits while the reader is too far behind. False if the turn has been stopped.
    pub async fn put(&self, output: Output) -> bool {
        let Some(mut unread) = self.append(output) else { return false };
        while unread >= UNREAD_BYTES {
            let drained = self.drained.notified();
            unread = self.text().unread.as_ref().map_or(0, |batch| batch.bytes);
            if unread >= UNREAD_BYTES && self.stopped.run_until_cancelled(drained).await.is_none() {
                return false;
            }
        }
        true
    }

    /// Returns the bytes that are now unread.
    fn append(&self, output: Output) -> Option<usize> {
        let mut text = self.text();
        if self.stopped.is_cancelled() {
            return None;
        }
        match &output {
            Output::Content(content) => text.said.push_str(content),
            other => text.activity.note(other),
        }
        let Some(batch) = &mut text.unread else { return Some(0) };
        if batch.outputs.is_empty() {
            self.filled.notify_one();
        }
        batch.bytes += output.weight();
        batch.outputs.push(output);
        Some(batch.bytes)
    }

    pub fn begin_answer(&self) {
        let mut text = self.text();
        text.answer_start = text.said.len();
    }

    pub fn activity(&self) -> Activity {
        self.text().activity.clone()
    }

    /// The start of all that has been said so far.
    pub fn excerpt(&self, bytes: usize) -> String {
        excerpt(&self.text().said, bytes)
    }

    pub fn said_since(&self, offset: usize) -> String {
        self.text().said[offset..].to_owned()
    }

    /// Stops the turn and returns its answer. A reader has seen all that was said, so there all of it counts.
    ///
    /// A failed commit does not undo it: the runner then ends the turn as soon as the store works again.
    pub fn stop(&self) -> String {
        self.stopped.cancel();
        let text = self.text();
        text.said[if text.unread.is_some() { 0 } else { text.answer_start }..].to_owned()
    }

    pub fn close(&self, last_word: LastWord) {
        if let Some(batch) = &mut self.text().unread {
            batch.last_word = Some(last_word);
        }
        self.filled.notify_one();
    }

    /// Waits for output, and takes all that there is.
    pub async fn take(&self) -> Batch {
        loop {
            let batch = self.text().unread.as_mut().map(mem::take).unwrap_or_default();
            if !batch.outputs.is_empty() || batch.last_word.is_some() {
                self.drained.notify_waiters();
                return batch;
            }
            self.filled.notified().await;
        }
    }
}
