//! A pool of reusable connections. Opening a connection takes longer than all the rest of a generated case.

use std::cell::{Cell, RefCell};
use std::io;
use std::rc::Rc;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use futures_util::FutureExt;
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;

use super::connection::Connection;
use super::{Exchange, Response, send};

type Shelf = Mutex<Vec<Connection>>;

/// A reused connection gave no reply. This is not a bug, since HTTP lets a host close an idle connection at any time.
/// The host may or may not have acted on the request.
#[derive(Debug, thiserror::Error)]
#[error("a connection that had been used before gave no reply")]
pub struct Lapsed;

/// Idle connections. They are kept only briefly, because a host may have few workers and use one for each connection.
pub struct Spares {
    lifetime: Duration,
    /// Whether a reused connection has given no reply. After that, no connection is reused.
    has_lapsed: Cell<bool>,
    /// The idle connections, and the task that owns them and drops them when `lifetime` has passed.
    shelf: RefCell<(Weak<Shelf>, Option<AbortOnDropHandle<()>>)>,
}

impl Spares {
    pub fn new(lifetime: Duration) -> Self {
        Self { lifetime, has_lapsed: Cell::new(false), shelf: RefCell::default() }
    }

    /// Sends the exchange's request, and reads a reply of at most `limit` bytes.
    pub async fn fetch(&self, exchange: Rc<Exchange>, limit: usize) -> io::Result<(Response, Vec<u8>)> {
        let shelf = self.shelf();
        let mut spare = shelf.upgrade().and_then(|shelf| shelf.lock().expect("no holder panics").pop());
        let fits = |spare: &mut Connection| spare.address == exchange.request.address && spare.is_idle();
        let mut response = match spare.take_if(fits).filter(|_| !self.has_lapsed.get()) {
            Some(spare) => Response::on(spare, exchange).await.map_err(|_| {
                self.has_lapsed.set(true);
                io::Error::other(Lapsed)
            })?,
            None => send(exchange).await?,
        };
        let body = response.body(limit).await?;
        if let Some(shelf) = shelf.upgrade().filter(|_| !self.has_lapsed.get()) {
            shelf.lock().expect("no holder panics").extend(response.release());
        }
        Ok((response, body))
    }

    fn shelf(&self) -> Weak<Shelf> {
        let mut current = self.shelf.borrow_mut();
        if current.0.strong_count() == 0 {
            let (shelf, moment) = (Arc::default(), sleep(self.lifetime));
            *current =
                (Arc::downgrade(&shelf), Some(AbortOnDropHandle::new(tokio::spawn(moment.map(|()| drop(shelf))))));
        }
        current.0.clone()
    }
}
