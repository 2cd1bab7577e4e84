//! Keeps an index in sync with a folder. It polls instead of using file notifications, because polling also works on
//! shared and mounted folders.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, RecvTimeoutError, TryRecvError};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use agentwire_support::input::decode_text;
use tokio::sync::watch;
use walkdir::WalkDir;

use super::index::{Document, Index, erase_deleted};
use crate::platform::file_stamp;

const EXTENSIONS: [&str; 7] = ["md", "markdown", "mdx", "txt", "text", "rst", "adoc"];
const FILE_BYTES: u64 = 16 << 20;

/// The pause between scans is `PAUSE`, or `PAUSE_PER_SCAN` times the duration of a scan if that is longer.
const PAUSE: Duration = Duration::from_secs(1);
const PAUSE_PER_SCAN: u32 = 30;

/// Searches wait while one batch is written.
const BATCH_BYTES: usize = 256 << 10;

const LOG_INTERVAL: Duration = Duration::from_secs(2);

#[derive(Clone, Default)]
pub struct Status {
    /// Whether the first indexing has finished.
    pub is_ready: bool,
    pub failure: Option<String>,
    pub skipped: Vec<String>,
    /// How many files have been read, out of `to_read`, in the latest scan that found changes.
    pub read: usize,
    pub to_read: usize,
}

impl Status {
    pub fn progress(&self) -> String {
        format!("{} of {} files", self.read, self.to_read)
    }
}

pub struct Indexer {
    pub id: String,
    pub folder: PathBuf,
    pub database: PathBuf,
    pub index: Arc<Mutex<Index>>,
    pub report: watch::Sender<Status>,
    pub ended: Receiver<()>,
}

/// The result of one scan of the folder, by file name.
#[derive(Default)]
struct Scan {
    files: HashMap<String, (PathBuf, String)>,
    skipped: BTreeMap<String, String>,
}

/// For each file that could not be read, its stamp at the time and the reason. The file is retried when it changes.
type Unreadable = HashMap<String, (String, String)>;

impl Indexer {
    pub fn run(self) {
        let (mut unreadable, mut next_erasure) = (Unreadable::new(), Instant::now());
        loop {
            let started = Instant::now();
            let mut scan = self.scan();
            let pause = PAUSE.max(started.elapsed() * PAUSE_PER_SCAN);
            unreadable.retain(|name, (stamp, _)| scan.files.get(name).is_some_and(|(_, now)| now == stamp));
            let failure = self.update_index(&scan, &mut unreadable).err().map(|error| error.to_string());
            scan.skipped.extend(unreadable.iter().map(|(name, (_, why))| (name.clone(), why.clone())));
            self.publish(scan.skipped, failure);
            // Erasing rewrites the whole index, so it is limited to the same share of time as scanning.
            if Instant::now() >= next_erasure && self.index().is_clean() == Ok(false) {
                let started = Instant::now();
                if let Err(error) = erase_deleted(&self.database) {
                    tracing::warn!(knowledge = self.id, "cannot erase deleted documents from the index: {error}");
                }
                next_erasure = started + started.elapsed() * PAUSE_PER_SCAN;
            }
            if self.ended.recv_timeout(pause) == Err(RecvTimeoutError::Disconnected) {
                return;
            }
        }
    }

    fn index(&self) -> MutexGuard<'_, Index> {
        self.index.lock().expect("nothing panics under this lock")
    }

    fn scan(&self) -> Scan {
        let mut scan = Scan::default();
        let name_of = |path: &Path| match path.strip_prefix(&self.folder) {
            Ok(inside) if inside != "" => inside.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"),
            _ => path.display().to_string(),
        };
        let is_shown =
            |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
        for entry in WalkDir::new(&self.folder).into_iter().filter_entry(is_shown) {
            let (path, found) = match entry {
                Ok(entry) if entry.file_type().is_dir() || entry.depth() == 0 => continue,
                Ok(entry) => (entry.path().to_owned(), stamp(entry.path())),
                Err(error) => {
                    let why = error.io_error().map_or_else(|| error.to_string(), ToString::to_string);
                    (error.path().unwrap_or(&self.folder).into(), Err(why))
                }
            };
            match found {
                Ok(stamp) => drop(scan.files.insert(name_of(&path), (path, stamp))),
                Err(why) => drop(scan.skipped.insert(name_of(&path), why)),
            }
        }
        scan
    }

    fn update_index(&self, scan: &Scan, unreadable: &mut Unreadable) -> rusqlite::Result<()> {
        let indexed = self.index().stamps();
        let is_gone = |name: &&String| !scan.files.contains_key(*name) || unreadable.contains_key(*name);
        let mut gone: Vec<_> = indexed.keys().filter(is_gone).cloned().collect();
        let is_new = |name: &String, stamp| indexed.get(name) != Some(stamp) && !unreadable.contains_key(name);
        let mut changed: Vec<_> = scan.files.iter().filter(|(name, (_, stamp))| is_new(name, stamp)).collect();
        changed.sort();
        drop(indexed);

        let (mut batch, mut bytes, mut logged) = (Vec::new(), 0, Instant::now());
        for (read, &(name, (path, stamp))) in (1..).zip(&changed) {
            match read_text(path) {
                Ok(text) => {
                    bytes += text.len();
                    batch.push(Document::new(name.clone(), stamp.clone(), &text));
                }
                Err(why) => {
                    unreadable.insert(name.clone(), (stamp.clone(), why));
                    gone.push(name.clone());
                }
            }
            self.report.send_modify(|status| (status.read, status.to_read) = (read, changed.len()));
            if bytes >= BATCH_BYTES {
                bytes = 0;
                self.index().change(&[], batch.drain(..))?;
                if self.ended.try_recv() == Err(TryRecvError::Disconnected) {
                    return Ok(());
                }
            }
            if logged.elapsed() >= LOG_INTERVAL {
                logged = Instant::now();
                tracing::info!(knowledge = self.id, "indexing: {}", self.report.borrow().progress());
            }
        }
        if !changed.is_empty() || !gone.is_empty() {
            self.index().change(&gone, batch)?;
            tracing::info!(knowledge = self.id, read = changed.len(), removed = gone.len(), "the index is up to date");
        }
        Ok(())
    }

    /// Publishes the status, and logs the problems that are new.
    fn publish(&self, skipped: BTreeMap<String, String>, failure: Option<String>) {
        let mut skipped: Vec<_> = skipped.into_iter().map(|(name, why)| format!("{name}: {why}")).collect();
        skipped.sort();
        self.report.send_modify(|status| {
            for entry in skipped.iter().filter(|line| status.skipped.binary_search(line).is_err()) {
                tracing::warn!(knowledge = self.id, "skipped {entry}");
            }
            if let Some(failure) = failure.as_ref().filter(|_| failure != status.failure) {
                tracing::error!(knowledge = self.id, "cannot write the index: {failure}");
            }
            (status.is_ready, status.skipped, status.failure) = (true, skipped, failure);
        });
    }
}

/// Returns the file's stamp, which changes when the file does, or the reason for skipping the file.
fn stamp(path: &Path) -> Result<String, String> {
    match fs::symlink_metadata(path).map_err(|error| error.to_string())? {
        // A link could point to a file that the user did not intend to share.
        file if file.is_symlink() => Err("it is a link".into()),
        file if !file.is_file() || !is_text(path) => Err("it is not text or Markdown".into()),
        file if file.len() > FILE_BYTES => Err(format!("it is over {} MiB", FILE_BYTES >> 20)),
        file => Ok(file_stamp(&file)),
    }
}

fn is_text(path: &Path) -> bool {
    path.extension().is_some_and(|extension| EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known)))
}

fn read_text(path: &Path) -> Result<String, String> {
    match fs::read(path).and_then(|bytes| decode_text(&bytes)).map_err(|error| error.to_string())? {
        text if text.contains('\0') => Err("it holds a NUL, like a binary file or unmarked UTF-16".into()),
        text => Ok(text),
    }
}
