//! One connection, from its first byte to its close.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::TryFutureExt;
use http_body_util::BodyExt;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{self, AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_util::sync::CancellationToken;

use super::capacity::Slot;
use super::{HttpApi, Interceptor, exchange};

/// How long a connection may be idle, or take to send a request's headers.
const HEADER_TIMEOUT: Duration = Duration::from_secs(30);

const HEADER_BYTES: usize = 64 << 10;

const LINGER_TIME: Duration = Duration::from_secs(10);
const LINGER_BYTES: u64 = 1 << 30;

pub async fn serve<F: HttpApi>(
    mut stream: TcpStream,
    slot: Slot,
    api: Arc<F>,
    interceptor: Arc<Interceptor>,
    closed: CancellationToken,
) {
    // With Nagle's algorithm, a small event can wait 40 ms for the acknowledgement of the previous one.
    let _ = stream.set_nodelay(true);
    let Ok(peer) = stream.peer_addr().map(super::Peer) else { return };
    let slot = Arc::new(slot);
    {
        let service = service_fn(|mut request: hyper::Request<_>| {
            request.extensions_mut().insert(peer);
            let until_sent = IdleOnDrop(Arc::clone(&slot));
            // The closure keeps `until_sent` alive until the body is dropped. Unlike other adapters, `map_err`
            // preserves the body's length.
            exchange::respond(&*api, &interceptor, &slot, request)
                .map_ok(|response| response.map(|body| body.map_err(move |error| (&until_sent, error).1)))
        });
        let mut connection = pin!(
            http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(HEADER_TIMEOUT)
                .max_header_size(HEADER_BYTES)
                .half_close(!F::ENDS_AT_EOF)
                .serve_connection(TokioIo::new(&mut stream), service)
        );
        // Errors are ignored. They come from an injected fault, or from a client that disconnected, stalled or sent
        // invalid HTTP.
        if closed.run_until_cancelled(connection.as_mut()).await.is_none() {
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
        }
    }
    closed.run_until_cancelled(linger(stream)).await;
}

struct IdleOnDrop(Arc<Slot>);

impl Drop for IdleOnDrop {
    fn drop(&mut self) {
        self.0.idle();
    }
}

/// Reads and discards input for a while. Closing with an unread body would reset the connection, and the client would
/// lose the refusal.
async fn linger(mut stream: TcpStream) {
    let _ = stream.shutdown().await;
    let _ = tokio::time::timeout(LINGER_TIME, io::copy(&mut stream.take(LINGER_BYTES), &mut io::sink())).await;
}
