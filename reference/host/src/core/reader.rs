//! Reads of the store. They see what is committed, and never wait for a disk flush.

use std::collections::HashMap;
use std::sync::MutexGuard;
use std::sync::atomic::Ordering::SeqCst;

use agentwire_spec::Refusal;
use bytes::Bytes;

use super::{Core, stopped};
use crate::error::unavailable;
use crate::rules::no_such_delivery;
use crate::store::{Store, Thread};

const POLLED_ENTRIES: usize = 256;
const POLLED_ENTRY_BYTES: usize = 4096;

pub struct Reader {
    store: Store,
    /// A cache of the JSON of the deliveries that were read in `epoch`. Clients poll, so most reads find no change.
    polled: HashMap<String, (Thread, Bytes)>,
    epoch: u64,
}

impl Reader {
    pub fn new(store: Store) -> Self {
        Self { store, polled: HashMap::new(), epoch: 0 }
    }
}

impl Core {
    fn reader(&self) -> MutexGuard<'_, Option<Reader>> {
        self.reader.lock().expect("nothing panics under this lock")
    }

    pub(super) fn close_reader(&self) {
        self.reader().take();
    }

    /// A version number that changes whenever the store may have changed.
    pub fn epoch(&self) -> u64 {
        self.epoch.load(SeqCst)
    }

    pub fn delivery_json(&self, thread: &Thread, id: &str) -> Result<Bytes, Refusal> {
        let mut reader = self.reader();
        let reader = reader.as_mut().ok_or_else(stopped)?;
        let epoch = self.epoch();
        if epoch != reader.epoch || reader.polled.len() >= POLLED_ENTRIES {
            reader.polled.clear();
            reader.epoch = epoch;
        }
        if let Some((_, json)) = reader.polled.get(id).filter(|(owner, _)| owner == thread) {
            return Ok(json.clone());
        }
        let (_, delivery) = reader.store.delivery(thread, id).map_err(unreadable)?.ok_or_else(no_such_delivery)?;
        let json = Bytes::from(serde_json::to_vec(&delivery).expect("a delivery is plain JSON"));
        if epoch.is_multiple_of(2) && json.len() <= POLLED_ENTRY_BYTES {
            reader.polled.insert(delivery.id, (thread.clone(), json.clone()));
        }
        Ok(json)
    }

    /// Runs a query on its own thread and connection, so that a slow query does not block polling.
    pub async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Store) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, Refusal> {
        let path = self.database.clone();
        let read = tokio::task::spawn_blocking(move || {
            let store = Store::open_reader(&path)?;
            store.transaction(|| query(&store))
        });
        read.await.map_err(|_| stopped())?.map_err(unreadable)
    }
}

fn unreadable(error: rusqlite::Error) -> Refusal {
    tracing::error!("cannot read the database: {error}");
    unavailable(format!("The host could not read its database: {error}."))
}
