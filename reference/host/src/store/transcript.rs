//! The history as the console shows it: only the latest entries, with long texts truncated.

use rusqlite::{Result, params};
use serde::Serialize;
use serde_json::Value;

use super::threads::CONVERSATION;
use super::{Json, Store, Thread, json};
use crate::excerpt::excerpt;
use crate::turn::Activity;

const TITLE_BYTES: usize = 120;

/// A delivery, or the marker of a new chat.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TranscriptEntry {
    seq: i64,
    id: String,
    kind: String,
    status: String,
    routine_id: Option<String>,
    input: String,
    activity: Value,
    answer: String,
    error: Option<String>,
}

/// A conversation and its title. If it has no title, its first prompt is used.
#[derive(Serialize)]
pub struct ConversationTitle {
    id: String,
    title: String,
}

impl Store {
    pub fn save_activity(&self, seq: i64, activity: &Activity) -> Result<()> {
        if !activity.is_empty() {
            self.run("UPDATE deliveries SET activity = ? WHERE seq = ?", params![json(activity), seq])?;
        }
        Ok(())
    }

    /// Does nothing if the turn has been pruned. Another delivery may then have its `seq`.
    #[cfg(feature = "engines")]
    pub fn append_reasoning(&self, seq: i64, turn_id: &str, text: &str) -> Result<()> {
        let sql = "UPDATE deliveries
                   SET activity = json_insert(coalesce(activity, '[]'), '$[#]', json_object('kind', 'reasoning', 'text', ?))
                   WHERE seq = ? AND turn_id = ?";
        self.run(sql, params![text, seq, turn_id]).map(drop)
    }

    /// The latest `limit` entries, oldest first.
    pub fn transcript(&self, thread: &Thread, limit: u16, text_bytes: usize) -> Result<Vec<TranscriptEntry>> {
        let sql = "SELECT seq, id, kind, status, routine_id, input || reminders, coalesce(activity, '[]'),
                       coalesce(answer, ''), error
                   FROM deliveries WHERE thread = ? ORDER BY seq DESC LIMIT ?";
        let mut entries = self.all(sql, params![thread, limit], |row| {
            let (seq, id, kind, status, routine_id, input, Json(activity), answer, error) = row.try_into()?;
            let cut = |text: String| excerpt(&text, text_bytes);
            let (input, answer, error) = (cut(input), cut(answer), Option::map(error, cut));
            Ok(TranscriptEntry { seq, id, kind, status, routine_id, input, activity, answer, error })
        })?;
        entries.reverse();
        Ok(entries)
    }

    /// The latest `limit` conversations, newest first.
    pub fn conversation_titles(&self, limit: u16) -> Result<Vec<ConversationTitle>> {
        let sql = "SELECT id, coalesce(title,
                       (SELECT input FROM deliveries WHERE thread = ? || conversations.id ORDER BY seq LIMIT 1), id)
                   FROM conversations ORDER BY rowid DESC LIMIT ?";
        self.all(sql, params![CONVERSATION, limit], |row| {
            Ok(ConversationTitle { id: row.get(0)?, title: excerpt(&row.get::<_, String>(1)?, TITLE_BYTES) })
        })
    }
}
