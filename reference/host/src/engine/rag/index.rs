//! The passages of a knowledge base in SQLite, with a full-text index over their terms.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use rusqlite::{Connection, ErrorCode, OpenFlags, Result, params};

use super::passages::{self, Passage};
use super::terms;
use crate::error::StartError;
use crate::platform;
use crate::store;

const FORMAT: u32 = 1;

/// The file's `application_id` while it contains no data of deleted documents. A deletion clears the id in the same
/// commit.
const CLEAN: i32 = i32::from_be_bytes(*b"agwk");

const SCHEMA: &str = "
    CREATE TABLE files (name TEXT PRIMARY KEY, stamp TEXT NOT NULL) STRICT, WITHOUT ROWID;
    CREATE TABLE passages (id INTEGER PRIMARY KEY, file TEXT NOT NULL, text TEXT NOT NULL) STRICT;
    CREATE INDEX passages_by_file ON passages (file);
    CREATE VIRTUAL TABLE terms USING fts5(
        topic, body, content = '', contentless_delete = 1, tokenize = 'porter unicode61 remove_diacritics 2'
    );";

pub struct Index {
    pub(super) sql: Connection,
    /// A copy of the table `files`.
    stamps: Arc<HashMap<String, String>>,
}

pub struct Document {
    name: String,
    stamp: String,
    passages: Vec<Passage>,
}

impl Document {
    pub fn new(name: String, stamp: String, text: &str) -> Self {
        Self { name, stamp, passages: passages::split(text) }
    }
}

impl Index {
    pub fn in_memory(documents: impl IntoIterator<Item = Document>) -> Result<Self> {
        let mut index = Self::prepare(Connection::open_in_memory()?)?;
        index.change(&[], documents)?;
        Ok(index)
    }

    /// Opens the index. A damaged index is deleted, because it can be rebuilt from the documents.
    pub fn open(path: &Path) -> Result<Self, StartError> {
        let unusable = |cause: String| StartError::Database { path: path.into(), cause };
        let open = || {
            let created = path.parent().map_or(Ok(()), platform::create_private_folder);
            created.and_then(|()| platform::open_private_file(path)).map_err(StartError::folder(path))?;
            Ok::<_, StartError>(Self::unless_newer(path))
        };
        let mut opened = open()?;
        let code = opened.as_ref().err().and_then(rusqlite::Error::sqlite_error_code);
        if matches!(code, Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt)) {
            fs::remove_file(path).map_err(StartError::folder(path))?;
            opened = open()?;
        }
        opened
            .map_err(|error| unusable(error.to_string()))?
            .ok_or_else(|| unusable("a newer agentwire wrote it".into()))
    }

    fn unless_newer(path: &Path) -> Result<Option<Self>> {
        let sql = Connection::open(path)?;
        (format_of(&sql)? <= FORMAT).then(|| Self::prepare(sql)).transpose()
    }

    fn prepare(sql: Connection) -> Result<Self> {
        sql.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -16000; PRAGMA secure_delete = ON")?;
        if format_of(&sql)? == 0 {
            sql.execute_batch(&format!(
                "BEGIN; {SCHEMA} PRAGMA user_version = {FORMAT}; PRAGMA application_id = {CLEAN}; COMMIT;"
            ))?;
        }
        let stamps = sql
            .prepare("SELECT name, stamp FROM files")?
            .query_map([], |row| row.try_into())?
            .collect::<Result<_>>()?;
        Ok(Self { sql, stamps: Arc::new(stamps) })
    }

    /// The stamp that each file had when it was read.
    pub fn stamps(&self) -> Arc<HashMap<String, String>> {
        Arc::clone(&self.stamps)
    }

    /// Whether there is nothing for [`erase_deleted`] to do.
    pub fn is_clean(&self) -> Result<bool> {
        self.sql.query_row("PRAGMA application_id", [], |row| Ok(row.get::<_, i32>(0)? == CLEAN))
    }

    /// Removes the files that are `gone`, and adds or replaces `documents`, in one transaction.
    pub fn change(&mut self, gone: &[String], documents: impl IntoIterator<Item = Document>) -> Result<()> {
        let documents = Vec::from_iter(documents);
        let sql = self.sql.transaction()?;
        let names = gone.iter().chain(documents.iter().map(|document| &document.name));
        for name in names.filter(|&name| self.stamps.contains_key(name)) {
            sql.pragma_update(None, "application_id", 0)?;
            sql.prepare_cached("DELETE FROM terms WHERE rowid IN (SELECT id FROM passages WHERE file = ?)")?
                .execute([name])?;
            sql.prepare_cached("DELETE FROM passages WHERE file = ?")?.execute([name])?;
            sql.prepare_cached("DELETE FROM files WHERE name = ?")?.execute([name])?;
        }
        for Document { name, stamp, passages } in &documents {
            sql.prepare_cached("INSERT INTO files VALUES (?, ?)")?.execute([name, stamp])?;
            let title = name.rsplit_once('.').map_or(&name[..], |(stem, _)| stem);
            for Passage { heading, text } in passages {
                let id = sql.prepare_cached("INSERT INTO passages (file, text) VALUES (?, ?)")?.insert([name, text])?;
                let (topic, body) = (terms::spaced(&format!("{title} {heading}")), terms::spaced(text));
                sql.prepare_cached("INSERT INTO terms (rowid, topic, body) VALUES (?, ?, ?)")?
                    .execute(params![id, topic, body])?;
            }
        }
        sql.commit()?;
        let stamps = Arc::make_mut(&mut self.stamps);
        gone.iter().for_each(|name| drop(stamps.remove(name)));
        stamps.extend(documents.into_iter().map(|document| (document.name, document.stamp)));
        Ok(())
    }
}

/// Erases the remaining data of deleted documents. This uses its own connection, so that searches can continue.
pub fn erase_deleted(path: &Path) -> Result<()> {
    let sql = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    // The full-text index keeps the words of a deleted passage until it is merged.
    sql.execute_batch("PRAGMA secure_delete = ON; INSERT INTO terms (terms) VALUES ('optimize')")?;
    store::compact(&sql)?;
    sql.pragma_update(None, "application_id", CLEAN)
}

fn format_of(sql: &Connection) -> Result<u32> {
    sql.query_row("PRAGMA user_version", [], |row| row.get(0))
}
