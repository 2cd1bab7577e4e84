//! The data folder: one SQLite file, and lock files that show which processes are running.

mod jobs;
mod runs;

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use agentwire_support::input::expand_home;
use anyhow::{Context, Result, bail, ensure};
pub use runs::Claim;
use rusqlite::{Connection, ErrorCode, OpenFlags, Transaction, TransactionBehavior};

const HOME_VARIABLE: &str = "AGENT_CRON_HOME";
const DATABASE: &str = "agent_cron.db";
/// Marks the file as ours.
const APPLICATION: i32 = i32::from_be_bytes(*b"awcr");
const FORMAT: i32 = 1;
/// No database is shorter than the smallest page.
const SMALLEST_BYTES: u64 = 512;
const DAEMON_LOCK: &str = "daemon";
/// How long to wait for another process's transaction.
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

/// `AGENT_CRON_HOME`, else a folder in the user's data folder.
pub fn folder() -> Result<PathBuf> {
    let named = std::env::var_os(HOME_VARIABLE).filter(|folder| !folder.is_empty()).map(expand_home);
    let folder = named.or_else(|| Some(dirs::data_local_dir()?.join("agent_cron")));
    folder.with_context(|| format!("there is no home folder: set {HOME_VARIABLE}"))
}

pub struct Store {
    db: Connection,
    folder: PathBuf,
}

impl Store {
    /// Opens the store, or makes it. One that is damaged or of another format is refused before anything is written.
    pub fn open(folder: &Path) -> Result<Self> {
        // An absolute path is never taken for one of SQLite's `file:` addresses.
        let folder = std::path::absolute(folder)?;
        let path = folder.join(DATABASE);
        // The journal is looked for first, since another process may be making the store right now.
        let journals = ["journal", "wal"].map(|kind| folder.join(format!("{DATABASE}-{kind}")));
        let journal = journals.iter().find(|journal| journal.metadata().is_ok_and(|it| it.len() > 0));
        if !path.exists() {
            if let Some(journal) = journal {
                bail!(
                    "{} is missing, but {} holds work; put it back, or move that away",
                    path.display(),
                    journal.display()
                );
            }
            create(&folder, &path).with_context(|| format!("cannot create {}", path.display()))?;
        }
        let db = connect(&path).with_context(|| unusable(&path))?;
        Ok(Self { db, folder })
    }

    /// Checks every page. The longer the logs are, the longer it takes.
    pub fn check_whole(&self) -> Result<()> {
        check(&self.db, "PRAGMA quick_check(1)").with_context(|| unusable(&self.folder.join(DATABASE)))
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Makes this process the folder's one daemon, for as long as it keeps the file.
    pub fn become_daemon(&self) -> Result<File> {
        // The last daemon's runs are closed first: under the new lock they would look alive.
        let lock = self.write(|| self.close_abandoned().and_then(|()| self.try_lock(DAEMON_LOCK)))?;
        lock.with_context(|| format!("another daemon is running on {}", self.folder.display()))
    }

    pub fn has_daemon(&self) -> Result<bool> {
        self.write(|| Ok(self.try_lock(DAEMON_LOCK)?.is_none()))
    }

    /// Rewrites the file. Only that shrinks it, and removes the old copies of rows from its free space.
    ///
    /// `secure_delete` would need room for a whole log in the journal, when the disk may be full because of that log.
    fn erase_deleted(&self) -> Result<()> {
        // Another program may have switched the file to WAL mode.
        Ok(self.db.execute_batch("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")?)
    }

    /// Runs `change` in one transaction, with no other writer in between.
    fn write<T>(&self, change: impl FnOnce() -> Result<T>) -> Result<T> {
        let context = || format!("cannot write to {}", self.folder.join(DATABASE).display());
        let transaction = Transaction::new_unchecked(&self.db, TransactionBehavior::Immediate).with_context(context)?;
        let result = change()?;
        transaction.commit().with_context(context)?;
        Ok(result)
    }

    /// A lock that the system frees when its process dies. Take it inside [`write`](Self::write). Otherwise a process
    /// that only tests the lock could make another process think that it is held.
    fn try_lock(&self, name: &str) -> Result<Option<File>> {
        let path = self.lock_path(name);
        let context = || format!("cannot lock {}", path.display());
        let file = File::options().create(true).write(true).truncate(false).open(&path).with_context(context)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).with_context(context),
        }
    }

    fn lock_path(&self, name: &str) -> PathBuf {
        self.folder.join(format!("{name}.lock"))
    }
}

/// The file appears whole or not at all, so one that is empty or has no tables is known to be damaged.
fn create(folder: &Path, path: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    // A new temporary file is readable by this user only.
    let draft = tempfile::NamedTempFile::new_in(folder)?.into_temp_path();
    let schema = include_str!("schema.sql");
    open(&draft)?.execute_batch(&format!(
        "BEGIN; PRAGMA application_id = {APPLICATION}; PRAGMA user_version = {FORMAT}; {schema} COMMIT;"
    ))?;
    match draft.persist_noclobber(path) {
        Err(error) if !path.exists() => Err(error.into()),
        _ => Ok(()),
    }
}

fn open(path: &Path) -> Result<Connection> {
    let db = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    db.busy_timeout(BUSY_TIMEOUT)?;
    // On macOS, an ordinary flush ends in the drive's cache.
    db.execute_batch("PRAGMA fullfsync = ON; PRAGMA checkpoint_fullfsync = ON")?;
    Ok(db)
}

fn connect(path: &Path) -> Result<Connection> {
    // SQLite would take an empty file for a new one, and delete the journal beside it.
    ensure!(path.metadata()?.len() >= SMALLEST_BYTES, "it is damaged");
    let db = open(path)?;
    let number = |pragma| db.pragma_query_value(None, pragma, |row| row.get::<_, i32>(0));
    ensure!(number("application_id")? == APPLICATION, "it is damaged, or it is not agent_cron's");
    let format = number("user_version")?;
    ensure!(
        format <= FORMAT,
        "a newer agent_cron wrote it: it has format {format}, and this one reads format {FORMAT}"
    );
    ensure!(format == FORMAT, "it is damaged");
    check(&db, "PRAGMA quick_check(jobs)")?;
    // A log can be huge, so only the pages that lead to its end are read here. SQLite checks the rest on use.
    let ends = "SELECT (SELECT max(id) FROM runs), (SELECT max(job_id) FROM runs),
                       (SELECT count(*) FROM runs WHERE running), (SELECT count(*) FROM sqlite_sequence)";
    db.query_row(ends, [], |_| Ok(()))?;
    // With `EXTRA`, not even a power cut undoes the commit that claims a run.
    db.execute_batch("PRAGMA foreign_keys = ON; PRAGMA synchronous = EXTRA")?;
    Ok(db)
}

fn check(db: &Connection, pragma: &str) -> Result<()> {
    let health: String = db.query_row(pragma, [], |row| row.get(0))?;
    ensure!(health == "ok", "it is damaged");
    Ok(())
}

fn unusable(path: &Path) -> String {
    format!("cannot use {}, which is left as it is", path.display())
}

fn code_of(error: &anyhow::Error) -> Option<ErrorCode> {
    error.downcast_ref().and_then(rusqlite::Error::sqlite_error_code)
}

/// If an error means that the file is damaged, says so in plain words.
pub fn explain(error: anyhow::Error) -> anyhow::Error {
    match code_of(&error) {
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => error.context(format!("{DATABASE} is damaged")),
        _ => error,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_commit_is_flushed_to_the_drive_itself() {
        let folder = tempfile::tempdir().unwrap();
        let Store { db, .. } = Store::open(folder.path()).unwrap();
        let value = |pragma| db.pragma_query_value(None, pragma, |row| row.get::<_, i32>(0)).unwrap();
        assert_eq!(["fullfsync", "checkpoint_fullfsync", "synchronous"].map(value), [1, 1, 3]);
    }
}
