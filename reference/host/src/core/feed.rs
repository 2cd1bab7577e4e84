//! What a turn puts out, on its way from the engine to the history and, for a task, to the socket.

use std::mem;
use std::sync::{Mutex, MutexGuard};

use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::excerpt::excerpt;
use crate::turn::{Activity, Output, Record, TaskEnd};

/// How far an engine may run ahead of its reader. It is also the size of a write when the engine is the faster.
const UNREAD_BYTES: usize = 64 << 10;

/// Output that the reader has yet to take.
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
    /// While a commit that would end the turn is under way, the engine waits. So the history gets exactly what the
    /// reader gets.
    is_paused: bool,
}

#[derive(Default)]
pub struct Feed {
    text: Mutex<Text>,
    /// Once it fires, the feed takes no more.
    pub stopped: CancellationToken,
    filled: Notify,
    may_go_on: Notify,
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
        let Some(unread) = self.once(|text| !text.is_paused).await.map(|text| self.append(text, output)) else {
            return false;
        };
        if unread >= UNREAD_BYTES {
            return self
                .once(|text| text.unread.as_ref().is_none_or(|batch| batch.bytes < UNREAD_BYTES))
                .await
                .is_some();
        }
        true
    }

    /// Waits until `is_met`. `None` if the turn is stopped first.
    async fn once(&self, is_met: impl Fn(&Text) -> bool) -> Option<MutexGuard<'_, Text>> {
        loop {
            let changed = {
                let text = self.text();
                match (self.stopped.is_cancelled(), is_met(&text)) {
                    (true, _) => return None,
                    (_, true) => return Some(text),
                    _ => self.may_go_on.notified(),
                }
            };
            self.stopped.run_until_cancelled(changed).await;
        }
    }

    /// Returns the bytes that are now unread.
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

    /// The start of all that has been said so far.
    pub fn excerpt(&self, bytes: usize) -> String {
        excerpt(&self.text().said, bytes)
    }

    pub fn said_since(&self, offset: usize) -> String {
        self.text().said[offset..].to_owned()
    }

    /// Takes no output until [`Self::resume`], and returns all that it has.
    pub(super) fn pause(&self) -> Record {
        let mut text = self.text();
        text.is_paused = true;
        // A reader has seen all that was said, so for a task all of it is the answer.
        let start = if text.unread.is_some() { 0 } else { text.answer_start };
        Record { answer: text.said[start..].to_owned(), activity: text.activity.clone() }
    }

    pub(super) fn resume(&self) {
        self.text().is_paused = false;
        self.may_go_on.notify_waiters();
    }

    pub(super) fn close(&self, end: Option<TaskEnd>) {
        self.stopped.cancel();
        if let Some(batch) = &mut self.text().unread {
            batch.end = end;
        }
        self.filled.notify_one();
    }

    /// Waits for output, and takes all that there is.
    pub async fn take(&self) -> Batch {
        loop {
            let batch = self.text().unread.as_mut().map(mem::take).unwrap_or_default();
            if !batch.outputs.is_empty() || batch.end.is_some() {
                self.may_go_on.notify_waiters();
                return batch;
            }
            self.filled.notified().await;
        }
    }
}
