//! The documents of one knowledge base, ready to be searched.

use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex, mpsc};
use std::thread;
use std::time::Duration;

use agentwire_fixtures::HANDBOOK;
use tokio::sync::watch;
use tokio::time::timeout;

use super::index::{Document, Index};
use super::indexer::{Indexer, Status};
use super::search::Hit;
use crate::engine::{Context, Halt};
use crate::error::StartError;

const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);

static HANDBOOK_INDEX: LazyLock<Mutex<Index>> = LazyLock::new(|| {
    let pages = HANDBOOK.iter().map(|&(name, text)| Document::new(name.into(), String::new(), text));
    Mutex::new(Index::in_memory(pages).expect("the handbook can be indexed"))
});

/// A folder of documents, or the built-in handbook if `None`.
pub struct Documents(Option<Folder>);

struct Folder {
    index: Arc<Mutex<Index>>,
    status: watch::Receiver<Status>,
    /// Dropping this sender stops the indexer.
    _alive: mpsc::Sender<()>,
}

impl Documents {
    pub fn handbook() -> Self {
        Self(None)
    }

    /// Starts a thread that keeps the index in the file `database` in sync with `folder`.
    pub fn of_folder(id: &str, folder: &Path, database: &Path) -> Result<Self, StartError> {
        let index = Arc::new(Mutex::new(Index::open(database)?));
        let ((report, status), (alive, ended)) = (watch::channel(Status::default()), mpsc::channel());
        let indexer = Indexer {
            id: id.into(),
            folder: folder.into(),
            database: database.into(),
            index: Arc::clone(&index),
            report,
            ended,
        };
        thread::Builder::new().name("agentwire-index".into()).spawn(|| indexer.run()).map_err(StartError::Thread)?;
        Ok(Self(Some(Folder { index, status, _alive: alive })))
    }

    /// Waits until the first indexing has finished, because an answer from only some documents could be wrong.
    pub async fn wait_until_indexed(&self, context: &Context) -> Result<(), Halt> {
        let Some(mut status) = self.status() else { return Ok(()) };
        while timeout(PROGRESS_INTERVAL, status.wait_for(|status| status.is_ready)).await.is_err() {
            let progress = status.borrow().progress();
            context.remark(&format!("Indexing: {progress}.")).await?;
        }
        status.borrow().failure.clone().map_or(Ok(()), |failure| Err(unusable(failure)))
    }

    pub(super) fn status(&self) -> Option<watch::Receiver<Status>> {
        self.0.as_ref().map(|folder| folder.status.clone())
    }

    /// The files that were skipped, each with the reason.
    pub fn skipped(&self) -> Vec<String> {
        self.status().map(|status| status.borrow().skipped.clone()).unwrap_or_default()
    }

    pub(super) async fn search(&self, question: String) -> Result<Vec<Hit>, Halt> {
        let own = self.0.as_ref().map(|folder| Arc::clone(&folder.index));
        let searching = tokio::task::spawn_blocking(move || {
            let index = own.as_deref().unwrap_or_else(|| &HANDBOOK_INDEX);
            index.lock().expect("nothing panics under this lock").search(&question)
        });
        searching.await.map_err(unusable)?.map_err(unusable)
    }
}

fn unusable(cause: impl std::fmt::Display) -> Halt {
    Halt::Failed(format!(
        "The index cannot be used: {cause}. To rebuild it, stop the host and delete `knowledge` in its data folder."
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_restart_reads_no_file_again() {
        let (folder, data) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        for name in ["a.md", "b.md"] {
            std::fs::write(folder.path().join(name), "Some words.").unwrap();
        }
        for files in [2, 0] {
            let documents = Documents::of_folder("notes", folder.path(), &data.path().join("index.db")).unwrap();
            assert_eq!(documents.status().unwrap().wait_for(|status| status.is_ready).await.unwrap().read, files);
        }
    }
}
