//! A buffer that carries a turn's output from the engine to the history and, for a task, to the socket.

use std::mem;
use std::sync::{Mutex, MutexGuard};

use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::excerpt::excerpt;
use crate::turn::{Activity, Output, Record, TaskEnd};

/// How much unread output makes the engine wait. When the engine is faster than the reader, this is also the size of
/// each write.
const UNREAD_BYTES: usize = 64 << 10;

/// Output that the reader has not taken yet.
#[derive(Debug, Default)]
pub struct Batch {
    pub outputs: Vec<Output>,
    pub bytes: usize,
    pub end: Option<TaskEnd>,
}

#[derive(Default)]
struct Text {
    said: String,
    answer_start: usize,
    activity: Activity,
    /// `None` if the turn has no reader.
    unread: Option<Batch>,
    /// True during a commit that would end the turn. The engine waits, so that the history and the reader get exactly
    /// the same output.
    is_paused: bool,
}

#[derive(Default)]
pub struct Feed {
    text: Mutex<Text>,
    /// Once this token is cancelled, the feed accepts no more output.
    pub stopped: CancellationToken,
    filled: Notify,
    can_write: Notify,
}

impl Feed {
    pub fn with_reader() -> Self {
        Self { text: Mutex::new(Text { unread: Some(Batch::default()), ..Text::default() }), ..Self::default() }
    }

    fn text(&self) -> MutexGuard<'_, Text> {
        self.text.lock().expect("nothing panics under this lock")
    }

    /// Adds output, then waits while the reader is too far behind. Returns false if the turn has been stopped.
    pub async fn put(&self, output: Output) -> bool {
        let Some(unread) = self.wait_until(|text| !text.is_paused).await.map(|text| self.append(text, output)) else {
            return false;
        };
        if unread >= UNREAD_BYTES {
            return self
                .wait_until(|text| text.unread.as_ref().is_none_or(|batch| batch.bytes < UNREAD_BYTES))
                .await
                .is_some();
        }
        true
    }

    /// Waits until `is_met` is true. Returns `None` if the turn is stopped first.
    async fn wait_until(&self, is_met: impl Fn(&Text) -> bool) -> Option<MutexGuard<'_, Text>> {
        loop {
            let changed = {
                let text = self.text();
                match (self.stopped.is_cancelled(), is_met(&text)) {
                    (true, _) => return None,
                    (_, true) => return Some(text),
                    _ => self.can_write.notified(),
                }
            };
            self.stopped.run_until_cancelled(changed).await;
        }
    }

    /// Returns the number of bytes that are now unread.
    fn append(&self, mut text: MutexGuard<'_, Text>, output: Output) -> usize {
        match &output {
            Output::Content(content) => text.said.push_str(content),
            other => text.activity.note(other),
        }
        let Some(batch) = &mut text.unread else { return 0 };
        if batch.outputs.is_empty() {
            self.filled.notify_one();
        }
        batch.bytes += output.weight();
        batch.outputs.push(output);
        batch.bytes
    }

    pub fn begin_answer(&self) {
        let mut text = self.text();
        text.answer_start = text.said.len();
    }

    pub fn activity(&self) -> Activity {
        self.text().activity.clone()
    }

    /// The first `bytes` bytes of the turn's text so far.
    pub fn excerpt(&self, bytes: usize) -> String {
        excerpt(&self.text().said, bytes)
    }

    pub fn said_since(&self, offset: usize) -> String {
        self.text().said[offset..].to_owned()
    }

    /// Blocks new output until [`Self::resume`], and returns the output so far.
    pub(super) fn pause(&self) -> Record {
        let mut text = self.text();
        text.is_paused = true;
        // A task's reader has received all of the text, so the answer of a task is all of the text.
        let start = if text.unread.is_some() { 0 } else { text.answer_start };
        Record { answer: text.said[start..].to_owned(), activity: text.activity.clone() }
    }

    pub(super) fn resume(&self) {
        self.text().is_paused = false;
        self.can_write.notify_waiters();
    }

    pub(super) fn close(&self, end: Option<TaskEnd>) {
        self.stopped.cancel();
        if let Some(batch) = &mut self.text().unread {
            batch.end = end;
        }
        self.filled.notify_one();
    }

    /// Waits for output, and takes all that is buffered.
    pub async fn take(&self) -> Batch {
        loop {
            let batch = self.text().unread.as_mut().map(mem::take).unwrap_or_default();
            if !batch.outputs.is_empty() || batch.end.is_some() {
                self.can_write.notify_waiters();
                return batch;
            }
            self.filled.notified().await;
        }
    }
}
