//! Threads (agents' chats and WinClaw's conversations), and what each one remembers.

use std::sync::Arc;

use agentwire_spec::control::Conversation;
use rusqlite::types::{Assign, FromSql, FromSqlResult, ValueRef};
use rusqlite::{Result, Row, ToSql, params};

use super::Store;

const AGENT: &str = "openbot/";
pub(super) const CONVERSATION: &str = "winclaw/";

/// An agent's chat or a WinClaw conversation. Its turns run one at a time.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Thread(Arc<str>);

impl Thread {
    pub fn of_agent(id: &str) -> Self {
        Self([AGENT, id].concat().into())
    }

    pub fn of_conversation(id: &str) -> Self {
        Self([CONVERSATION, id].concat().into())
    }

    pub fn agent(&self) -> Option<&str> {
        self.0.strip_prefix(AGENT)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl ToSql for Thread {
    fn to_sql(&self, parameter: Assign) -> Result<()> {
        self.0.to_sql(parameter)
    }
}

impl FromSql for Thread {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        FromSql::column_result(value).map(Self)
    }
}

#[derive(Default)]
pub struct Memory {
    pub turns: u32,
    pub session: Option<String>,
}

impl Store {
    /// A session is given only to the engine that saved it.
    pub fn memory(&self, thread: &Thread, engine: &str) -> Result<Memory> {
        let sql = "SELECT turns, iif(engine = ?, session, NULL) FROM memories WHERE thread = ?";
        let memory =
            self.first(sql, params![engine, thread], |row| Ok(Memory { turns: row.get(0)?, session: row.get(1)? }));
        Ok(memory?.unwrap_or_default())
    }

    pub fn remember_turn(&self, thread: &Thread) -> Result<()> {
        let sql = "INSERT INTO memories (thread, turns) VALUES (?, 1) ON CONFLICT DO UPDATE SET turns = turns + 1";
        self.run(sql, [thread]).map(drop)
    }

    pub fn remember_session(&self, thread: &Thread, engine: &str, session: &str) -> Result<()> {
        let sql = "INSERT INTO memories (thread, engine, session) VALUES (?1, ?2, ?3)
                   ON CONFLICT DO UPDATE SET engine = ?2, session = ?3";
        self.run(sql, params![thread, engine, session]).map(drop)
    }

    pub fn forget(&self, thread: &Thread) -> Result<()> {
        self.run("DELETE FROM memories WHERE thread = ?", [thread]).map(drop)
    }

    pub fn conversation(&self, id: &str) -> Result<Option<Conversation>> {
        self.first("SELECT id, topic_id, title FROM conversations WHERE id = ?", [id], conversation)
    }

    /// Newest first.
    pub fn conversations(&self) -> Result<Vec<Conversation>> {
        self.all("SELECT id, topic_id, title FROM conversations ORDER BY rowid DESC", [], conversation)
    }

    /// Creates or updates a conversation. An existing one keeps its topic, and also its title unless a new one is
    /// given.
    pub fn save_conversation(&self, id: &str, topic_id: &str, title: Option<&str>) -> Result<()> {
        let sql =
            "INSERT INTO conversations VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET title = ?3 WHERE ?3 NOT NULL";
        self.run(sql, params![id, topic_id, title]).map(drop)
    }
}

fn conversation(row: &Row<'_>) -> Result<Conversation> {
    Ok(Conversation { id: row.get(0)?, topic_id: row.get(1)?, title: row.get(2)? })
}
