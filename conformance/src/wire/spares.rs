//! Connections that serve more than one request. Opening one costs more than all the rest of a generated case.

use std::cell::RefCell;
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

/// Idle connections, which last only a moment: a host may have few workers, and give one to each connection.
pub struct Spares {
    lifetime: Duration,
    /// The shelf of this moment, and the task that owns it until the moment is over.
    shelf: RefCell<(Weak<Shelf>, Option<AbortOnDropHandle<()>>)>,
}

impl Spares {
    pub fn new(lifetime: Duration) -> Self {
        Self { lifetime, shelf: RefCell::default() }
    }

    /// Sends the exchange's request, and reads a reply of at most `limit` bytes.
    pub async fn fetch(&self, exchange: Rc<Exchange>, limit: usize) -> io::Result<(Response, Vec<u8>)> {
        let shelf = self.shelf();
        let spare = shelf.upgrade().and_then(|shelf| shelf.lock().expect("no holder panics").pop());
        let mut response = None;
        if let Some(spare) = spare.filter(|spare| spare.address == exchange.request.address) {
            // HTTP lets a host close an idle connection at any time, so only a failure on a new one counts.
            response = Response::on(spare, exchange.clone()).await.ok();
        }
        let mut response = match response {
            Some(response) => response,
            None => send(exchange).await?,
        };
        let body = response.body(limit).await?;
        if let Some(shelf) = shelf.upgrade() {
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
