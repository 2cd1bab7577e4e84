//! A mock host. hyper parses each request. The reply is written to the raw socket, so a scenario can split it anywhere.

use std::convert::Infallible;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use agentwire_spec::{Api, JSON, Refusal, Route, Wire, decode};
use bytes::Bytes;
use http::StatusCode;
use http::header::CONTENT_TYPE;
use http_body_util::{BodyExt, Empty, Limited};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use serde::Serialize;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

/// The pause between two pieces of a body, so that they reach the client in two reads.
const BETWEEN_PIECES: Duration = Duration::from_millis(5);
/// How long a mock host that is closing waits for open connections.
const LAST_REPLIES: Duration = Duration::from_secs(1);
/// The maximum number of concurrent connections.
const CONNECTIONS: usize = 16;

pub type Request = http::Request<Bytes>;

pub fn is<R: Route>(request: &Request, ids: &[&str]) -> bool {
    request.method() == R::INFO.method && request.uri().path() == R::INFO.path_to(ids)
}

/// The body as the reference would read it.
pub fn body_of<R: Route<Request: Wire>>(request: &Request) -> Result<R::Request, Refusal> {
    decode::<R>(request.headers().get(CONTENT_TYPE).map(|value| value.as_bytes()), request.body())
}

/// A reply, including how its bytes are split into writes.
#[derive(Clone, Default)]
pub struct Reply {
    /// The status line and the headers. If this is empty, the connection closes without a reply.
    pub head: Vec<String>,
    /// Each piece is one chunk and one write, after its pause.
    pieces: Vec<(Duration, Bytes)>,
    /// Whether the connection closes before the last chunk.
    pub is_torn: bool,
}

impl Reply {
    pub fn new(status: StatusCode, media_type: &str) -> Self {
        Self { head: vec![format!("HTTP/1.1 {status}")], ..Self::default() }
            .header("content-type", media_type)
            .header("transfer-encoding", "chunked")
            .header("connection", "close")
    }

    pub fn json(status: StatusCode, body: &impl Serialize) -> Self {
        Self::new(status, &format!("{JSON}; charset=utf-8")).piece(serde_json::to_vec(body).expect("plain JSON"))
    }

    /// No reply: the host reads the request and closes the connection.
    pub fn lost() -> Self {
        Self::default()
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.head.push(format!("{name}: {value}"));
        self
    }

    pub fn piece(self, bytes: impl Into<Bytes>) -> Self {
        let pause = if self.pieces.is_empty() { Duration::ZERO } else { BETWEEN_PIECES };
        self.piece_after(pause, bytes)
    }

    pub fn piece_after(mut self, pause: Duration, bytes: impl Into<Bytes>) -> Self {
        self.pieces.push((pause, bytes.into()));
        self
    }

    /// The same body, split after each byte for which `ends_piece` is true, and nowhere else.
    pub fn cut(self, ends_piece: impl FnMut(&u8) -> bool) -> Self {
        let body = self.body();
        body.split_inclusive(ends_piece)
            .map(Bytes::copy_from_slice)
            .fold(Self { pieces: Vec::new(), ..self }, Self::piece)
    }

    pub fn cut_every(self, size: usize) -> Self {
        let mut offsets = (1..=size).cycle();
        self.cut(|_| offsets.next() == Some(size))
    }

    /// The same reply without the last chunk, as when a host is killed.
    pub fn torn(self) -> Self {
        Self { is_torn: true, ..self }
    }

    pub fn body(&self) -> Vec<u8> {
        self.pieces.iter().flat_map(|(_, bytes)| bytes.iter().copied()).collect()
    }

    pub fn piece_count(&self) -> usize {
        self.pieces.len()
    }

    async fn send(&self, socket: &mut TcpStream) -> io::Result<()> {
        if self.head.is_empty() {
            return Ok(());
        }
        socket.write_all((self.head.join("\r\n") + "\r\n\r\n").as_bytes()).await?;
        for (pause, bytes) in &self.pieces {
            sleep(*pause).await;
            socket.write_all(&[format!("{:x}\r\n", bytes.len()).as_bytes(), bytes, b"\r\n"].concat()).await?;
        }
        socket.write_all(if self.is_torn { b"" } else { b"0\r\n\r\n" }).await
    }
}

/// A mock host on a port of 127.0.0.1. It serves until it is dropped.
pub struct Stage {
    pub address: SocketAddr,
    closing: CancellationToken,
    server: AbortOnDropHandle<()>,
}

impl Stage {
    pub async fn open(host: impl FnMut(Request) -> Reply + Send + 'static) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let address = listener.local_addr()?;
        let closing = CancellationToken::new();
        let server = AbortOnDropHandle::new(tokio::spawn(serve(listener, host, closing.clone())));
        Ok(Self { address, closing, server })
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Stops listening and finishes the current replies, so that what the client sees does not depend on a race. The
    /// returned socket reserves the port, and refuses connections.
    pub async fn close(self) -> Option<TcpSocket> {
        self.closing.cancel();
        let _ = timeout(LAST_REPLIES, self.server).await;
        // Only on Linux. On other systems, a connection to such a port times out instead of being refused.
        let socket = TcpSocket::new_v4().ok().filter(|_| cfg!(target_os = "linux"))?;
        socket.set_reuseaddr(true).and_then(|()| socket.bind(self.address)).ok().map(|()| socket)
    }
}

async fn serve(listener: TcpListener, host: impl FnMut(Request) -> Reply + Send + 'static, closing: CancellationToken) {
    let host = Arc::new(Mutex::new(host));
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            accepted = listener.accept(), if connections.len() < CONNECTIONS => {
                let Ok((mut socket, _)) = accepted else { continue };
                let host = host.clone();
                connections.spawn(async move {
                    socket.set_nodelay(true).ok()?;
                    let request = receive(&mut socket).await?;
                    let reply = host.lock().expect("no host panics")(request);
                    reply.send(&mut socket).await.ok()
                });
            }
            Some(_) = connections.join_next() => {}
            () = closing.cancelled() => break,
        }
    }
    drop(listener);
    connections.join_all().await;
}

/// Lets hyper read one request, and takes the socket back before it replies.
async fn receive(socket: &mut TcpStream) -> Option<Request> {
    let (sender, mut received) = mpsc::channel(1);
    let service = hyper::service::service_fn(move |request: http::Request<Incoming>| {
        let sender = sender.clone();
        async move {
            let (head, body) = request.into_parts();
            let body = Limited::new(body, Api::WinClaw.body_limit()).collect().await.ok();
            let _ = sender.send(body.map(|body| Request::from_parts(head, body.to_bytes()))).await;
            std::future::pending::<Result<http::Response<Empty<Bytes>>, Infallible>>().await
        }
    });
    let connection = http1::Builder::new().half_close(true).serve_connection(TokioIo::new(socket), service);
    tokio::select! {
        request = received.recv() => request?,
        _ = connection => None,
    }
}
