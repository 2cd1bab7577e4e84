//! All the SQL. The store only reads and writes data; the rules make the decisions.

mod agents;
mod deliveries;
mod history;
mod host;
mod real_work;
mod threads;
mod transcript;

use std::error::Error;
use std::path::Path;

pub use agents::{OpenWait, Override};
pub use deliveries::{Accepted, End, Kind, NewDelivery};
pub use real_work::RealWork;
use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, OpenFlags, OptionalExtension, Params, Result, Row, ffi};
use serde::Serialize;
use serde::de::DeserializeOwned;
pub use threads::Thread;

use crate::platform;

/// Milliseconds since 1970.
pub type Time = i64;

const APPLICATION_ID: i32 = i32::from_be_bytes(*b"agwr");
const FORMAT: i32 = 1;

pub struct Store(Connection);

impl Store {
    /// Opens the only connection that writes. A file that is not our database in this format is refused and not
    /// changed.
    pub fn open(path: &Path) -> Result<Self, Box<dyn Error>> {
        // SQLite would treat an empty or missing file as a new database, and delete the write-ahead log.
        let has_bytes = |path: &Path| path.metadata().is_ok_and(|file| file.len() > 0);
        let log = path.with_extension("db-wal");
        if has_bytes(&log) && !has_bytes(path) {
            let log = log.display();
            return Err(format!(
                "it is empty or missing, but {log} holds work; restore it from a backup, or move that file away"
            )
            .into());
        }
        drop(platform::open_private_file(path)?);
        let store = Self::connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        store.0.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        let marks = "SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version";
        let is_new = match store.0.query_row(marks, [], |row| row.try_into())? {
            (0, 0, 0) => true,
            (APPLICATION_ID, FORMAT, _) => false,
            (APPLICATION_ID, format, _) => {
                return Err(format!("it has format {format}, and this agentwire reads format {FORMAT}; upgrade").into());
            }
            _ => return Err("it is another program's".into()),
        };
        // On macOS only `fullfsync` makes a commit survive a power cut.
        store.0.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 8388608; PRAGMA secure_delete = ON;
             PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA checkpoint_fullfsync = ON",
        )?;
        if is_new {
            store.create_tables()?;
        }
        Ok(store)
    }

    /// Allows a checkpoint when the connection closes. Call this after recovery: until then the file may turn out to be
    /// damaged, and must not be changed.
    pub fn allow_checkpoint(&self) -> Result<()> {
        self.0.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false).map(drop)
    }

    /// Erases deleted data from the file and its write-ahead log, and frees the space.
    pub fn compact(&self) -> Result<()> {
        compact(&self.0)
    }

    /// Opens a connection that sees what is committed and never waits for the writer.
    pub fn open_reader(path: &Path) -> Result<Self> {
        Self::connect(path, OpenFlags::SQLITE_OPEN_READ_ONLY)
    }

    #[cfg(test)]
    pub fn in_memory() -> Self {
        let store = Self(Connection::open_in_memory().unwrap());
        store.create_tables().unwrap();
        store
    }

    /// Makes every write fail, as a full disk would, or lets writes work again.
    #[cfg(test)]
    pub fn refuse_writes(&self, refuse: bool) {
        self.0.execute_batch(&format!("PRAGMA query_only = {refuse}")).unwrap();
    }

    fn connect(path: &Path, access: OpenFlags) -> Result<Self> {
        let connection = Connection::open_with_flags(path, access | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
        connection.set_prepared_statement_cache_capacity(64);
        Ok(Self(connection))
    }

    fn create_tables(&self) -> Result<()> {
        let schema = include_str!("schema.sql");
        let marks = format!("PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT};");
        self.transaction(|| self.0.execute_batch(&format!("{schema}{marks}")))
    }

    /// Runs `work` atomically, on one snapshot of the data.
    pub fn transaction<T, E: From<rusqlite::Error>>(&self, work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        let transaction = self.0.unchecked_transaction()?;
        let result = work()?;
        transaction.commit()?;
        Ok(result)
    }

    /// Returns how many rows changed.
    fn run(&self, sql: &str, params: impl Params) -> Result<usize> {
        self.0.prepare_cached(sql)?.execute(params)
    }

    fn first<T>(&self, sql: &str, params: impl Params, read: impl FnOnce(&Row<'_>) -> Result<T>) -> Result<Option<T>> {
        self.0.prepare_cached(sql)?.query_row(params, read).optional()
    }

    fn all<T>(&self, sql: &str, params: impl Params, read: impl FnMut(&Row<'_>) -> Result<T>) -> Result<Vec<T>> {
        self.0.prepare_cached(sql)?.query_map(params, read)?.collect()
    }
}

/// Rewrites a database without its free space, and empties its write-ahead log.
pub fn compact(database: &Connection) -> Result<()> {
    // VACUUM fails on a full disk. Truncate the log anyway: deleted data has already been overwritten everywhere else.
    let rewritten = database.execute_batch("VACUUM");
    let is_blocked = database.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))?;
    if is_blocked {
        return Err(rusqlite::Error::SqliteFailure(
            ffi::Error::new(ffi::SQLITE_BUSY),
            Some("a reader holds the log".into()),
        ));
    }
    rewritten
}

/// A column that holds the name of an enum variant.
struct Word<T>(T);

impl<T: DeserializeOwned> FromSql for Word<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let word = serde::de::value::StrDeserializer::<serde::de::value::Error>::new(value.as_str()?);
        T::deserialize(word).map(Word).map_err(|error| FromSqlError::Other(error.into()))
    }
}

/// A column that holds JSON.
struct Json<T>(T);

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map(Json).map_err(|error| FromSqlError::Other(error.into()))
    }
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("what is stored is plain JSON")
}
