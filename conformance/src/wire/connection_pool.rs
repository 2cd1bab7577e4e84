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

type IdleList = Mutex<Vec<Connection>>;

/// A reused connection gave no reply. This is not a bug, since HTTP lets a host close an idle connection at any time.
/// The host may or may not have acted on the request.
#[derive(Debug, thiserror::Error)]
#[error("a connection that had been used before gave no reply")]
pub struct StaleConnection;

/// Idle connections. They are kept only briefly, because a host may have few workers and use one for each connection.
pub struct ConnectionPool {
    lifetime: Duration,
    /// Whether a reused connection has given no reply. After that, no connection is reused.
    has_failed: Cell<bool>,
    /// The idle connections, and the task that owns them and drops them when `lifetime` has passed.
    idle: RefCell<(Weak<IdleList>, Option<AbortOnDropHandle<()>>)>,
}

impl ConnectionPool {
    pub fn new(lifetime: Duration) -> Self {
        Self { lifetime, has_failed: Cell::new(false), idle: RefCell::default() }
    }

    /// Sends the exchange's request, and reads a reply of at most `limit` bytes.
    pub async fn fetch(&self, exchange: Rc<Exchange>, limit: usize) -> io::Result<(Response, Vec<u8>)> {
        let idle = self.idle();
        let mut reused = idle.upgrade().and_then(|idle| idle.lock().expect("no holder panics").pop());
        let fits = |reused: &mut Connection| reused.address == exchange.request.address && reused.is_idle();
        let mut response = match reused.take_if(fits).filter(|_| !self.has_failed.get()) {
            Some(reused) => Response::on(reused, exchange).await.map_err(|_| {
                self.has_failed.set(true);
                io::Error::other(StaleConnection)
            })?,
            None => send(exchange).await?,
        };
        let body = response.body(limit).await?;
        if let Some(idle) = idle.upgrade().filter(|_| !self.has_failed.get()) {
            idle.lock().expect("no holder panics").extend(response.release());
        }
        Ok((response, body))
    }

    fn idle(&self) -> Weak<IdleList> {
        let mut current = self.idle.borrow_mut();
        if current.0.strong_count() == 0 {
            let (idle, expiry) = (Arc::default(), sleep(self.lifetime));
            *current = (Arc::downgrade(&idle), Some(AbortOnDropHandle::new(tokio::spawn(expiry.map(|()| drop(idle))))));
        }
        current.0.clone()
    }
}
