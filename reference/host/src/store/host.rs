//! Stored data that belongs to the whole host.

use rusqlite::{Result, params};

use super::{Store, Time};

impl Store {
    pub fn clock_offset(&self) -> Result<i64> {
        self.0.query_row("SELECT clock_offset FROM host", [], |row| row.get(0))
    }

    pub fn save_clock_offset(&self, offset: i64) -> Result<()> {
        self.run("UPDATE host SET clock_offset = ?", [offset]).map(drop)
    }

    /// The port that OpenBot's API had last, or 0.
    pub fn openbot_port(&self) -> Result<u16> {
        self.0.query_row("SELECT openbot_port FROM host", [], |row| row.get(0))
    }

    pub fn save_openbot_port(&self, port: u16) -> Result<()> {
        self.run("UPDATE host SET openbot_port = ?", [port]).map(drop)
    }

    /// Deletes everything except the port.
    pub fn wipe(&self) -> Result<()> {
        let sql = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name != 'host'";
        for table in self.all(sql, [], |row| row.get::<_, String>(0))? {
            self.run(&format!("DELETE FROM {table}"), [])?;
        }
        self.save_clock_offset(0)
    }

    pub fn usage_limits(&self) -> Result<Vec<(String, Time)>> {
        self.all("SELECT account, resets_at FROM usage_limits", [], |row| row.try_into())
    }

    pub fn save_usage_limit(&self, account: &str, resets_at: Time) -> Result<()> {
        self.run("INSERT OR REPLACE INTO usage_limits VALUES (?, ?)", params![account, resets_at]).map(drop)
    }

    pub fn drop_usage_limit(&self, account: &str) -> Result<()> {
        self.run("DELETE FROM usage_limits WHERE account = ?", [account]).map(drop)
    }
}
