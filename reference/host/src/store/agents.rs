//! An OpenBot agent's retry keys, waits and changed settings.

use agentwire_spec::control::Wait;
use agentwire_spec::openbot::MessageReceipt;
use rusqlite::{Result, params};

use super::{Json, Store, Time, json};

pub struct OpenWait {
    pub wait: Wait,
    /// The input of the turn that opened the wait.
    pub request: String,
}

pub struct Override {
    pub agent: String,
    pub setting: String,
    pub configured: String,
    pub value: String,
}

impl Store {
    pub fn receipt(&self, agent: &str, key: &str, after: Time) -> Result<Option<MessageReceipt>> {
        let sql = "SELECT receipt FROM retry_keys WHERE agent = ? AND key = ? AND accepted_at > ?";
        self.first(sql, params![agent, key, after], |row| row.get(0).map(|Json(receipt)| receipt))
    }

    pub fn save_receipt(&self, agent: &str, key: &str, at: Time, receipt: &MessageReceipt) -> Result<()> {
        self.run("INSERT OR REPLACE INTO retry_keys VALUES (?, ?, ?, ?)", params![agent, key, at, json(receipt)])
            .map(drop)
    }

    /// Oldest first.
    pub fn waits(&self, agent: &str) -> Result<Vec<OpenWait>> {
        self.all("SELECT id, routine_id, note, request FROM waits WHERE agent = ? ORDER BY rowid", [agent], |row| {
            let (id, routine_id, note, request) = row.try_into()?;
            Ok(OpenWait { wait: Wait { id, note, routine_id }, request })
        })
    }

    pub fn open_wait(&self, agent: &str, wait: &Wait, request: &str) -> Result<()> {
        let values = params![agent, wait.id, wait.routine_id, wait.note, request];
        self.run("INSERT INTO waits VALUES (?, ?, ?, ?, ?)", values).map(drop)
    }

    /// Returns false if there was no such wait.
    pub fn close_wait(&self, agent: &str, id: &str) -> Result<bool> {
        Ok(self.run("DELETE FROM waits WHERE agent = ? AND id = ?", [agent, id])? > 0)
    }

    pub fn overrides(&self) -> Result<Vec<Override>> {
        self.all("SELECT agent, setting, configured, value FROM overrides", [], |row| {
            let (agent, setting, configured, value) = row.try_into()?;
            Ok(Override { agent, setting, configured, value })
        })
    }

    pub fn save_override(&self, agent: &str, setting: &str, configured: &str, value: &str) -> Result<()> {
        self.run("INSERT OR REPLACE INTO overrides VALUES (?, ?, ?, ?)", [agent, setting, configured, value]).map(drop)
    }

    pub fn drop_override(&self, agent: &str, setting: &str) -> Result<()> {
        self.run("DELETE FROM overrides WHERE agent = ? AND setting = ?", [agent, setting]).map(drop)
    }
}
