//! Limits on connections, streams and upload bytes. When all connection slots are in use, the connection that has been
//! idle longest is evicted.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use agentwire_spec::Refusal;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::error::unavailable;

const MAX_CONNECTIONS: u64 = 4096;

/// The limit on the total size of all unfinished request bodies, not counting small ones.
const UPLOAD_BYTES: usize = 128 << 20;
const SMALL_BODY_BYTES: usize = 32 << 10;

/// How long to wait for an evicted connection to close before evicting the next one.
const CLOSING_TIME: Duration = Duration::from_millis(50);

pub struct Capacity {
    slots: Arc<Semaphore>,
    streams: Arc<Semaphore>,
    max_streams: usize,
    uploads: Semaphore,
    idle_connections: Mutex<IdleConnections>,
}

/// The connections that are waiting for data from the client, in the order in which they became idle.
#[derive(Default)]
struct IdleConnections {
    queue: BTreeMap<u64, CancellationToken>,
    last_ticket: u64,
}

impl Default for Capacity {
    /// Raises the process's limit of open files as far as is needed and allowed.
    fn default() -> Self {
        let files = rlimit::increase_nofile_limit(2 * MAX_CONNECTIONS).unwrap_or(u64::MAX);
        // Reserve a quarter of the file descriptors for the database and the engines, and a quarter of the slots for
        // short requests.
        let slots = (files / 4 * 3).min(MAX_CONNECTIONS) as usize;
        let max_streams = slots / 4 * 3;
        Self {
            slots: Arc::new(Semaphore::new(slots)),
            streams: Arc::new(Semaphore::new(max_streams)),
            max_streams,
            uploads: Semaphore::new(UPLOAD_BYTES),
            idle_connections: Mutex::default(),
        }
    }
}

impl Capacity {
    fn idle_connections(&self) -> MutexGuard<'_, IdleConnections> {
        self.idle_connections.lock().expect("nothing panics under this lock")
    }

    /// Gets a slot for a new connection, evicting an idle one if needed. Cancelling `cut` must close the new
    /// connection.
    pub async fn slot(self: &Arc<Self>, cut: CancellationToken) -> Slot {
        let permit = loop {
            if self.slots.available_permits() == 0 {
                self.close_longest_idle();
            }
            if let Ok(permit) = timeout(CLOSING_TIME, Arc::clone(&self.slots).acquire_owned()).await {
                break permit.expect("the semaphore is never closed");
            }
        };
        let slot = Slot { capacity: Arc::clone(self), cut, state: Mutex::new(State::Answering), _permit: permit };
        slot.idle();
        slot
    }

    /// Closes the connection that has been idle longest.
    pub fn close_longest_idle(&self) {
        if let Some((_, cut)) = self.idle_connections().queue.pop_first() {
            cut.cancel();
        }
    }
}

/// A permit for one open connection.
pub struct Slot {
    capacity: Arc<Capacity>,
    cut: CancellationToken,
    state: Mutex<State>,
    _permit: OwnedSemaphorePermit,
}

enum State {
    Idle { ticket: u64 },
    Answering,
    Streaming { _permit: OwnedSemaphorePermit },
}

impl Slot {
    /// Marks the connection as waiting for the client, so that it can be evicted.
    pub fn idle(&self) {
        let mut idle_connections = self.capacity.idle_connections();
        idle_connections.last_ticket += 1;
        let ticket = idle_connections.last_ticket;
        idle_connections.queue.insert(ticket, self.cut.clone());
        drop(idle_connections);
        self.enter(State::Idle { ticket });
    }

    /// Marks the connection as busy with a complete request. It cannot be evicted until the reply is sent.
    pub fn answer(&self, is_stream: bool) -> Result<(), Refusal> {
        let Capacity { streams, max_streams, .. } = &*self.capacity;
        let too_many = |_| unavailable(format!("The host has its limit of {max_streams} tasks open. Try again later."));
        self.enter(match is_stream {
            true => State::Streaming { _permit: Arc::clone(streams).try_acquire_owned().map_err(too_many)? },
            false => State::Answering,
        });
        Ok(())
    }

    /// Reserves upload capacity for `bytes` new bytes of a body, whose total size is now `length`.
    pub fn upload(&self, bytes: usize, length: usize) -> Result<SemaphorePermit<'_>, Refusal> {
        let counted = bytes.min(length.saturating_sub(SMALL_BODY_BYTES));
        self.capacity.uploads.try_acquire_many(counted as u32).map_err(|_| {
            unavailable(format!(
                "The host has its limit of {UPLOAD_BYTES} bytes of unfinished bodies. Try again later."
            ))
        })
    }

    fn enter(&self, state: State) {
        let earlier = std::mem::replace(&mut *self.state.lock().expect("nothing panics under this lock"), state);
        if let State::Idle { ticket } = earlier {
            self.capacity.idle_connections().queue.remove(&ticket);
        }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.enter(State::Answering);
    }
}
