//! Records which work belongs to real engines. The table does not exist if the host has always been scripted.

use std::collections::HashSet;

use rusqlite::Result;

use super::{Store, Thread};
use crate::turn::SCRIPTED;

const HOST: &str = "host";
const TASKS: &str = "pc_manager";

#[derive(PartialEq, Eq, Hash)]
pub enum RealWork {
    /// The host has had something real, even if only a folder of documents.
    Host,
    Tasks,
    Agent(Thread),
}

impl Store {
    pub fn real_work(&self) -> Result<HashSet<RealWork>> {
        // Without the table, infer the answer from the sessions and usage limits that real engines have saved.
        let sql = match self.0.table_exists(None, "real_work")? {
            true => "SELECT subject FROM real_work".into(),
            false => format!(
                "SELECT iif(thread LIKE 'openbot/%', thread, '{TASKS}') FROM memories WHERE engine != '{SCRIPTED}'
                 UNION SELECT '{HOST}' FROM usage_limits WHERE account IN ('chat/default', 'acp/default')"
            ),
        };
        let work = self.all(&sql, [], |row| {
            Ok(match row.get_ref(0)?.as_str()? {
                HOST => RealWork::Host,
                TASKS => RealWork::Tasks,
                _ => RealWork::Agent(row.get(0)?),
            })
        });
        Ok(work?.into_iter().collect())
    }

    pub fn mark_real(&self, work: &RealWork, is_real: bool) -> Result<()> {
        let subject = match work {
            RealWork::Host => HOST,
            RealWork::Tasks => TASKS,
            RealWork::Agent(thread) => thread.as_str(),
        };
        self.run("CREATE TABLE IF NOT EXISTS real_work (subject TEXT PRIMARY KEY) STRICT, WITHOUT ROWID", [])?;
        let sql = if is_real {
            "INSERT OR IGNORE INTO real_work VALUES (?)"
        } else {
            "DELETE FROM real_work WHERE subject = ?"
        };
        self.run(sql, [subject]).map(drop)
    }
}
