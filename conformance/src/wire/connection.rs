//! One connection, on which the suite writes its own bytes and hyper parses the replies.

use std::error::Error;
use std::future::poll_fn;
use std::io;
use std::net::SocketAddr;
use std::pin::{Pin, pin};
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Fuse, MaybeDone};
use http_body_util::Empty;
use hyper::body::Incoming;
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper_util::rt::TokioIo;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::net::tcp::OwnedWriteHalf;
use tokio::time::{sleep, timeout};

use super::Request;

/// Long enough for a host to read one write of a split request before the next arrives. No verdict depends on it.
const BETWEEN_WRITES: Duration = Duration::from_millis(10);

/// Opens a socket. A busy host with a short listen queue drops connection attempts, and TCP waits for seconds before it
/// retries. So this function retries quickly at first.
pub async fn connect(address: SocketAddr) -> io::Result<TcpStream> {
    for _ in 0..100 {
        if let Ok(connected) = timeout(Duration::from_millis(40), TcpStream::connect(address)).await {
            return connected;
        }
    }
    TcpStream::connect(address).await
}

pub struct Connection {
    pub address: SocketAddr,
    parser: SendRequest<Empty<Bytes>>,
    pub socket: Socket,
}

/// Reads and writes concurrently, so that a refusal can be read while the request is still being written.
pub struct Socket {
    reading: Fuse<BoxFuture<'static, hyper::Result<()>>>,
    /// The finished future keeps the write half. Dropping that would shut it down, which many servers treat as a
    /// disconnect.
    writing: MaybeDone<BoxFuture<'static, OwnedWriteHalf>>,
}

impl Connection {
    pub async fn open(address: SocketAddr) -> io::Result<Self> {
        let stream = connect(address).await?;
        stream.set_nodelay(true)?;
        let (reader, writer) = stream.into_split();
        // hyper only parses replies. The requests that it writes are discarded.
        let socket = TokioIo::new(tokio::io::join(reader, tokio::io::sink()));
        let (parser, reading) = handshake(socket).await.map_err(root_cause)?;
        Ok(Self {
            address,
            parser,
            socket: Socket { reading: reading.boxed().fuse(), writing: MaybeDone::Done(writer) },
        })
    }

    /// Sends `request`, and waits for the status and headers of its reply.
    pub async fn send(&mut self, request: &Request) -> io::Result<http::Response<Incoming>> {
        let Self { parser, socket, .. } = self;
        let writer = Pin::new(&mut socket.writing).take_output().ok_or(io::ErrorKind::ResourceBusy)?;
        let mut stand_in = http::Request::new(Empty::new());
        *stand_in.method_mut() = request.method.clone();
        let reply = parser.send_request(stand_in);
        socket.writing = MaybeDone::Future(write(writer, request.writes()).boxed());
        socket.until(reply).await.map_err(root_cause)
    }

    /// Whether the connection can take another request, after the last reply has been read.
    pub fn is_idle(&mut self) -> bool {
        matches!(self.socket.writing, MaybeDone::Done(_))
            && matches!(self.socket.until(self.parser.ready()).now_or_never(), Some(Ok(())))
    }
}

impl Socket {
    /// Reads and writes until `work` is done.
    pub async fn until<T>(&mut self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        poll_fn(|context| {
            // Poll hyper first, so that it knows about a request before the host can reply. Its errors are returned by
            // `work`.
            let _ = self.reading.poll_unpin(context);
            let _ = self.writing.poll_unpin(context);
            work.poll_unpin(context)
        })
        .await
    }
}

async fn write(mut socket: OwnedWriteHalf, writes: Vec<Vec<u8>>) -> OwnedWriteHalf {
    for (number, bytes) in writes.iter().filter(|bytes| !bytes.is_empty()).enumerate() {
        if number > 0 {
            sleep(BETWEEN_WRITES).await;
        }
        // A host may refuse and disconnect before it has read everything. Its reply is still valid.
        if socket.write_all(bytes).await.is_err() {
            break;
        }
    }
    socket
}

pub fn root_cause(error: hyper::Error) -> io::Error {
    io::Error::other(error.source().map_or(error.to_string(), ToString::to_string))
}
