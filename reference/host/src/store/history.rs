//! Reads and prunes the history of deliveries.

use agentwire_spec::control::{Message, Role, Run};
use agentwire_spec::openbot::DeliveryStatus;
use rusqlite::{Result, Row, params};
use serde_json::Map;

use super::threads::CONVERSATION;
use super::{Json, Kind, Store, Thread, Time, Word};
use crate::turn::{Exchange, History};

impl Store {
    /// Each input is followed by its answer.
    pub fn messages(&self, thread: &Thread) -> Result<Vec<Message>> {
        let sql = "SELECT kind, message_id, input || reminders, metadata, answer_id, answer, error
                   FROM deliveries WHERE thread = ? AND NOT (kind = 'run' AND status = 'cancelled') ORDER BY seq";
        Ok(self.all(sql, [thread], messages_of)?.into_iter().flatten().flatten().collect())
    }

    pub fn runs(&self, thread: &Thread) -> Result<Vec<Run>> {
        let sql = "SELECT message_id, routine_id, status, payload FROM deliveries
                   WHERE thread = ? AND kind = 'run' ORDER BY seq";
        self.all(sql, [thread], |row| {
            let (id, routine_id, Word(status), payload) = row.try_into()?;
            Ok(Run { id, routine_id, status, payload })
        })
    }

    /// The latest completed turns since the last new chat, in about `bytes`.
    pub fn history(&self, thread: &Thread, bytes: usize) -> Result<History> {
        let mut statement = self.0.prepare_cached(
            "SELECT kind, input || reminders, coalesce(answer, '') FROM deliveries
             WHERE thread = ? AND status = ? ORDER BY seq DESC",
        )?;
        let mut history = History::new(bytes);
        for row in statement.query_map(params![thread, DeliveryStatus::Completed.as_str()], |row| row.try_into())? {
            let (Word(kind), input, answer): (Word<Kind>, String, String) = row?;
            if kind == Kind::Divider || !history.prepend(Exchange { input, answer }) {
                break;
            }
        }
        Ok(history)
    }

    /// Deletes the deliveries that ended by the time `ended`, the conversations that become empty, and the retry keys
    /// that were accepted by the time `expired`.
    pub fn prune(&self, ended: Time, expired: Time) -> Result<()> {
        self.run("DELETE FROM deliveries WHERE ended_at <= ?", [ended])?;
        self.run("DELETE FROM retry_keys WHERE accepted_at <= ?", [expired])?;
        let empty =
            "FROM conversations WHERE NOT EXISTS (SELECT 1 FROM deliveries WHERE thread = ?1 || conversations.id)";
        self.run(&format!("DELETE FROM memories WHERE thread IN (SELECT ?1 || id {empty})"), [CONVERSATION])?;
        self.run(&format!("DELETE {empty}"), [CONVERSATION]).map(drop)
    }
}

fn messages_of(row: &Row<'_>) -> Result<[Option<Message>; 2]> {
    let (Word(kind), id, content, metadata) =
        (row.get(0)?, row.get(1)?, row.get(2)?, row.get::<_, Option<Json<_>>>(3)?);
    let role = if Kind::Divider == kind { Role::Divider } else { Role::User };
    let input = Message { id, role, content, metadata: metadata.map(|Json(map)| map).unwrap_or_default() };

    let (id, answer, error): (Option<String>, Option<String>, Option<String>) = (row.get(4)?, row.get(5)?, row.get(6)?);
    let has_reply = kind == Kind::Task || answer.is_some() || error.is_some();
    let reply = id.filter(|_| has_reply).map(|id| Message {
        id,
        role: Role::Assistant,
        content: answer.or(error.clone()).unwrap_or_default(),
        metadata: error.map_or_else(Map::new, |error| {
            Map::from_iter([("status".into(), "error".into()), ("error".into(), error.into())])
        }),
    });
    Ok([Some(input), reply])
}
