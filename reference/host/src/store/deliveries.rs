//! Deliveries: the stored record of each piece of work, from when it is accepted until it ends.

use agentwire_spec::openbot::{Delivery, DeliveryStatus};
use rusqlite::{Result, params};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Store, Thread, Time, Word, json};
use crate::ids;

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    #[default]
    Message,
    Run,
    Task,
    /// A marker for the start of a new chat. It is not work.
    Divider,
}

impl Kind {
    fn as_str(self) -> &'static str {
        match self {
            Kind::Message => "message",
            Kind::Run => "run",
            Kind::Task => "task",
            Kind::Divider => "divider",
        }
    }
}

#[derive(Default)]
pub struct NewDelivery<'a> {
    pub kind: Kind,
    pub input: &'a str,
    pub reminders: &'a str,
    pub routine_id: Option<&'a str>,
    pub payload: Option<&'a str>,
    pub skips: bool,
    pub request_id: Option<&'a str>,
    pub metadata: Option<&'a Map<String, Value>>,
}

/// The ids that a new delivery got.
pub struct Accepted {
    pub seq: i64,
    pub id: String,
    pub message_id: String,
}

/// A delivery that has not ended.
pub struct Open {
    pub seq: i64,
    pub id: String,
    pub status: DeliveryStatus,
    pub request_id: Option<String>,
}

/// A turn or task that was unfinished when the host stopped.
pub struct Abandoned {
    pub seq: i64,
    pub thread: Thread,
    pub kind: Kind,
    pub attempts: u32,
    pub had_started: bool,
    pub draft: Option<String>,
}

pub struct End<'a> {
    pub status: DeliveryStatus,
    pub error: Option<&'a str>,
    pub answer: &'a str,
    pub at: Time,
}

impl Store {
    pub fn enqueue(&self, thread: &Thread, new: &NewDelivery<'_>) -> Result<Accepted> {
        let (id, message_id) = (ids::fresh(), ids::fresh());
        let NewDelivery { kind, input, reminders, routine_id, payload, skips, request_id, metadata } = new;
        let (kind, metadata) = (kind.as_str(), metadata.as_ref().map(json));
        self.run(
            "INSERT INTO deliveries
                 (status, id, thread, kind, message_id, input, reminders, routine_id, payload, skips, request_id, metadata)
             VALUES ('queued', ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![id, thread, kind, message_id, input, reminders, routine_id, payload, skips, request_id, metadata],
        )?;
        Ok(Accepted { seq: self.0.last_insert_rowid(), id, message_id })
    }

    pub fn delivery(&self, thread: &Thread, id: &str) -> Result<Option<(i64, Delivery)>> {
        let sql = "SELECT seq, status, turn_id, error, answer FROM deliveries WHERE id = ? AND +thread = ?";
        self.first(sql, params![id, thread], |row| {
            let (seq, Word(status), turn_id, error, answer) = row.try_into()?;
            Ok((seq, Delivery { id: id.into(), status, turn_id, error, answer }))
        })
    }

    pub fn oldest_open(&self, thread: &Thread) -> Result<Option<Open>> {
        let sql = "SELECT seq, id, status, request_id FROM deliveries INDEXED BY open_work
                   WHERE thread = ? AND ended_at IS NULL ORDER BY seq LIMIT 1";
        self.first(sql, [thread], |row| {
            let (seq, id, Word(status), request_id) = row.try_into()?;
            Ok(Open { seq, id, status, request_id })
        })
    }

    /// How many deliveries each thread has open.
    pub fn open_counts(&self) -> Result<Vec<(Thread, u32)>> {
        let sql = "SELECT thread, count(*) FROM deliveries INDEXED BY open_work WHERE ended_at IS NULL GROUP BY thread";
        self.all(sql, [], |row| row.try_into())
    }

    pub fn abandoned(&self) -> Result<Vec<Abandoned>> {
        let sql = "SELECT seq, thread, kind, attempts, status != 'queued',
                       (SELECT group_concat(text, '' ORDER BY rowid) FROM drafts WHERE delivery = seq)
                   FROM deliveries INDEXED BY open_work WHERE ended_at IS NULL AND (status != 'queued' OR kind = 'task')";
        self.all(sql, [], |row| {
            let (seq, thread, Word(kind), attempts, had_started, draft) = row.try_into()?;
            Ok(Abandoned { seq, thread, kind, attempts, had_started, draft })
        })
    }

    /// Assigns a delivery to a turn, and returns its input and reminders.
    pub fn start(&self, seq: i64, turn_id: &str) -> Result<(String, String)> {
        let sql = "UPDATE deliveries SET status = 'starting', turn_id = ?, error = NULL WHERE seq = ?";
        self.run(sql, params![turn_id, seq])?;
        let mut texts = self.0.prepare_cached("SELECT input, reminders FROM deliveries WHERE seq = ?")?;
        texts.query_row([seq], |row| row.try_into())
    }

    pub fn mark_running(&self, seq: i64) -> Result<()> {
        self.run("UPDATE deliveries SET status = 'running' WHERE seq = ?", [seq]).map(drop)
    }

    pub fn extend_draft(&self, seq: i64, text: &str) -> Result<()> {
        self.run("INSERT INTO drafts VALUES (?, ?)", params![seq, text]).map(drop)
    }

    pub fn replace_draft(&self, seq: i64, text: &str) -> Result<()> {
        self.drop_draft(seq)?;
        self.extend_draft(seq, text)
    }

    /// Puts a delivery back at its old position in the queue.
    pub fn requeue(&self, seq: i64, reason: Option<&str>) -> Result<()> {
        self.run(
            "UPDATE deliveries SET status = 'queued', turn_id = NULL, activity = NULL, error = ? WHERE seq = ?",
            params![reason, seq],
        )?;
        self.drop_draft(seq)
    }

    pub fn count_attempt(&self, seq: i64) -> Result<()> {
        self.run("UPDATE deliveries SET attempts = attempts + 1 WHERE seq = ?", [seq]).map(drop)
    }

    /// Returns the id of the answer.
    pub fn end(&self, seq: i64, end: &End<'_>) -> Result<String> {
        let answer_id = ids::fresh();
        let answer = Some(end.answer).filter(|answer| !answer.is_empty());
        self.run(
            "UPDATE deliveries SET status = ?, ended_at = ?, error = ?, answer_id = ?, answer = ? WHERE seq = ?",
            params![end.status.as_str(), end.at, end.error, answer_id, answer, seq],
        )?;
        self.drop_draft(seq)?;
        Ok(answer_id)
    }

    /// The queued runs that are cancelled at a usage limit.
    pub fn skipping(&self, thread: &Thread) -> Result<Vec<i64>> {
        let sql = "SELECT seq FROM deliveries INDEXED BY open_work
                   WHERE thread = ? AND ended_at IS NULL AND status = 'queued' AND skips";
        self.all(sql, [thread], |row| row.get(0))
    }

    fn drop_draft(&self, seq: i64) -> Result<()> {
        self.run("DELETE FROM drafts WHERE delivery = ?", [seq]).map(drop)
    }
}
