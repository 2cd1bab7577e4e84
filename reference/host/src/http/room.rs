//! How many connections, streams and bytes of uploads a host takes on at once, and who makes way when it is full.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use agentwire_spec::Refusal;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::core::unavailable;

const MOST_CONNECTIONS: u64 = 4096;

/// What all unfinished bodies together may hold, not counting the small ones.
const UPLOAD_BYTES: usize = 128 << 20;
const SMALL_BODY_BYTES: usize = 32 << 10;

/// How long a connection that has been told to make way is given before the next is.
const MAKING_WAY: Duration = Duration::from_millis(50);

pub struct Room {
    seats: Arc<Semaphore>,
    streams: Arc<Semaphore>,
    most_streams: usize,
    uploads: Semaphore,
    idlers: Mutex<Idlers>,
}

/// The connections on which the host waits for the client, by the order in which they began to.
#[derive(Default)]
struct Idlers {
    queue: BTreeMap<u64, CancellationToken>,
    last_ticket: u64,
}

impl Default for Room {
    /// Raises the process's limit of open files as far as is needed and allowed.
    fn default() -> Self {
        let files = rlimit::increase_nofile_limit(2 * MOST_CONNECTIONS).unwrap_or(u64::MAX);
        // A quarter of the files is left for the database and the engines, and of the seats for short requests.
        let seats = (files / 4 * 3).min(MOST_CONNECTIONS) as usize;
        let most_streams = seats / 4 * 3;
        Self {
            seats: Arc::new(Semaphore::new(seats)),
            streams: Arc::new(Semaphore::new(most_streams)),
            most_streams,
            uploads: Semaphore::new(UPLOAD_BYTES),
            idlers: Mutex::default(),
        }
    }
}

impl Room {
    fn idlers(&self) -> MutexGuard<'_, Idlers> {
        self.idlers.lock().expect("nothing panics under this lock")
    }

    /// Seats a connection that firing `cut` closes.
    pub async fn seat(self: &Arc<Self>, cut: CancellationToken) -> Seat {
        let permit = loop {
            if self.seats.available_permits() == 0 {
                self.make_way();
            }
            if let Ok(permit) = timeout(MAKING_WAY, Arc::clone(&self.seats).acquire_owned()).await {
                break permit.expect("the semaphore is never closed");
            }
        };
        let seat = Seat { room: Arc::clone(self), cut, state: Mutex::new(State::Answering), _permit: permit };
        seat.idle();
        seat
    }

    /// Closes the connection that has kept the host waiting longest.
    pub fn make_way(&self) {
        if let Some((_, cut)) = self.idlers().queue.pop_first() {
            cut.cancel();
        }
    }
}

/// One connection's place in the room.
pub struct Seat {
    room: Arc<Room>,
    cut: CancellationToken,
    state: Mutex<State>,
    _permit: OwnedSemaphorePermit,
}

enum State {
    Idle { ticket: u64 },
    Answering,
    Streaming { _permit: OwnedSemaphorePermit },
}

impl Seat {
    /// From now on it is the client's turn, and the connection may have to make way.
    pub fn idle(&self) {
        let mut idlers = self.room.idlers();
        idlers.last_ticket += 1;
        let ticket = idlers.last_ticket;
        idlers.queue.insert(ticket, self.cut.clone());
        drop(idlers);
        self.enter(State::Idle { ticket });
    }

    /// A whole request has come, so the connection keeps its seat until the reply is out.
    pub fn answer(&self, is_stream: bool) -> Result<(), Refusal> {
        let Room { streams, most_streams, .. } = &*self.room;
        let crowded = |_| unavailable(format!("The host has its limit of {most_streams} tasks open. Try again later."));
        self.enter(match is_stream {
            true => State::Streaming { _permit: Arc::clone(streams).try_acquire_owned().map_err(crowded)? },
            false => State::Answering,
        });
        Ok(())
    }

    /// Takes room for the `bytes` that have just made a body `length` long.
    pub fn upload(&self, bytes: usize, length: usize) -> Result<SemaphorePermit<'_>, Refusal> {
        let counted = bytes.min(length.saturating_sub(SMALL_BODY_BYTES));
        self.room.uploads.try_acquire_many(counted as u32).map_err(|_| {
            unavailable(format!(
                "The host has its limit of {UPLOAD_BYTES} bytes of unfinished bodies. Try again later."
            ))
        })
    }

    fn enter(&self, state: State) {
        let earlier = std::mem::replace(&mut *self.state.lock().expect("nothing panics under this lock"), state);
        if let State::Idle { ticket } = earlier {
            self.room.idlers().queue.remove(&ticket);
        }
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.enter(State::Answering);
    }
}
