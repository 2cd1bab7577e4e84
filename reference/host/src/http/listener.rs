//! The one place where a port is served.

use std::future::poll_fn;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex};
use std::task::Poll;
use std::time::Duration;

use tokio::net::{TcpListener, TcpSocket};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::capacity::Capacity;
use super::{HttpApi, Interceptor, connection};
use crate::error::StartError;

const BACKLOG: u32 = 4096;

/// Without a limit, the OS buffers megabytes for each reader that has stalled.
const SEND_BUFFER_BYTES: u32 = 256 << 10;

/// The pause after a failed accept. The usual cause is that the process has run out of file descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

/// The connections of all a host's listeners.
#[derive(Clone, Default)]
pub struct Traffic {
    /// Cancelling this closes all connections, even in the middle of a reply.
    pub cut: CancellationToken,
    pub connections: TaskTracker,
    pub interceptor: Arc<Interceptor>,
    capacity: Arc<Capacity>,
}

/// A port of 127.0.0.1 that is bound and not yet served.
pub struct Port {
    socket: TcpListener,
    pub address: SocketAddr,
}

impl Port {
    /// Binds a port. 0 picks a free one.
    pub fn bind(port: u16) -> Result<Self, StartError> {
        let bind = || {
            let socket = TcpSocket::new_v4()?;
            // On Unix this only lets a restarted host reuse its port. On Windows it would let another process steal the
            // port.
            socket.set_reuseaddr(cfg!(unix) && port != 0)?;
            socket.set_send_buffer_size(SEND_BUFFER_BYTES)?;
            socket.bind((Ipv4Addr::LOCALHOST, port).into())?;
            Ok(Self { address: socket.local_addr()?, socket: socket.listen(BACKLOG)? })
        };
        bind().map_err(|cause| StartError::Listen { port, cause })
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn serve(self, api: impl HttpApi, traffic: &Traffic) -> Listener {
        let socket = Arc::new(Mutex::new(Some(self.socket)));
        let closed = CancellationToken::new();
        let accepting = accept(Arc::clone(&socket), Arc::new(api), closed.clone(), traffic.clone());
        tokio::spawn(closed.clone().run_until_cancelled_owned(accepting));
        Listener { socket, closed }
    }
}

/// Shared with the accepting task, so that `close` frees the port immediately, without waiting for that task to run.
type Socket = Arc<Mutex<Option<TcpListener>>>;

/// A port that is being served. Dropping this closes the port, and closes each connection once its reply is sent.
pub struct Listener {
    socket: Socket,
    closed: CancellationToken,
}

impl Listener {
    pub fn close(&self) {
        self.socket.lock().expect("nothing panics under this lock").take();
        self.closed.cancel();
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.close();
    }
}

async fn accept<F: HttpApi>(socket: Socket, api: Arc<F>, closed: CancellationToken, traffic: Traffic) {
    let mut is_failing = false;
    loop {
        let accepted = poll_fn(|context| match &*socket.lock().expect("nothing panics under this lock") {
            Some(socket) => socket.poll_accept(context),
            None => Poll::Pending,
        });
        match accepted.await {
            Ok((stream, _)) => {
                is_failing = false;
                let cut = traffic.cut.child_token();
                let (slot, interceptor) = (traffic.capacity.slot(cut.clone()).await, Arc::clone(&traffic.interceptor));
                let serving = connection::serve(stream, slot, Arc::clone(&api), interceptor, closed.child_token());
                traffic.connections.spawn(cut.run_until_cancelled_owned(serving));
            }
            Err(error) => {
                if !std::mem::replace(&mut is_failing, true) {
                    tracing::warn!("cannot accept a connection: {error}");
                }
                traffic.capacity.close_longest_idle();
                tokio::time::sleep(ACCEPT_PAUSE).await;
            }
        }
    }
}
