//! Sends a request and reads what comes back.

use std::error::Error;
use std::io;
use std::rc::Rc;

use bytes::Bytes;
use http::{HeaderMap, StatusCode};
use http_body_util::BodyExt;
use hyper::body::Incoming;

use super::Exchange;
use super::coding::{ACCEPT_ENCODING, Decoder};
use super::connection::{Connection, root_cause};

/// A reply whose body is still to be read. Dropping it closes the connection.
pub struct Response {
    pub status: StatusCode,
    pub headers: HeaderMap,
    body: Incoming,
    /// `None` if the body is not compressed.
    decoder: Option<Decoder>,
    exchange: Rc<Exchange>,
    /// `None` after the connection has been released.
    connection: Option<Connection>,
}

/// Sends the exchange's request on a new connection, so that no other check can affect it.
pub async fn send(exchange: Rc<Exchange>) -> io::Result<Response> {
    Response::on(Connection::open(exchange.request.address).await?, exchange).await
}

impl Response {
    pub(super) async fn on(mut connection: Connection, exchange: Rc<Exchange>) -> io::Result<Self> {
        let (head, body) = connection.send(&exchange.request).await?.into_parts();
        exchange.record_head(&head);
        let decoder = Decoder::for_reply(&head.headers);
        Ok(Self { status: head.status, headers: head.headers, body, decoder, exchange, connection: Some(connection) })
    }

    /// After the reply has been read, returns the connection if it can take another request.
    pub(super) fn release(&mut self) -> Option<Connection> {
        self.connection.take_if(Connection::is_idle)
    }

    /// The value of a header, or `""`.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    /// Whether `Content-Type` names this media type, whatever its parameters.
    pub fn is_of_type(&self, media_type: &str) -> bool {
        self.header("content-type").split(';').next().is_some_and(|name| name.trim().eq_ignore_ascii_case(media_type))
    }

    /// Whether the body is compressed although the request did not ask for that. curl would not decompress it.
    pub fn is_compressed_unasked(&self) -> bool {
        !matches!(self.header("content-encoding"), "" | "identity")
            && !self.exchange.request.has_header(ACCEPT_ENCODING.0)
    }

    /// The next bytes of the body, decompressed, or `None` at its end.
    pub async fn chunk(&mut self) -> io::Result<Option<Bytes>> {
        while let Some(connection) = &mut self.connection
            && let Some(frame) = connection.socket.until(self.body.frame()).await
        {
            if frame.as_ref().is_err_and(|error| self.is_hang_up_after_refusal(error)) {
                break;
            }
            if let Ok(bytes) = frame.map_err(root_cause)?.into_data() {
                let bytes = match &mut self.decoder {
                    Some(decoder) => decoder.decode(&bytes)?,
                    None => bytes,
                };
                self.exchange.record_body(&bytes);
                return Ok(Some(bytes));
            }
        }
        Ok(None)
    }

    /// A host may refuse a request and close without reading its body. TCP then resets the connection, and may drop
    /// the rest of the refusal.
    fn is_hang_up_after_refusal(&self, error: &hyper::Error) -> bool {
        let cause = error.source().and_then(|cause| cause.downcast_ref::<io::Error>());
        self.status.is_client_error()
            && !self.exchange.request.body.is_empty()
            && cause.is_some_and(|cause| cause.kind() == io::ErrorKind::ConnectionReset)
    }

    /// The whole body, unless it is over `limit` bytes.
    pub async fn body(&mut self, limit: usize) -> io::Result<Vec<u8>> {
        let mut body = Vec::new();
        while let Some(bytes) = self.chunk().await? {
            body.extend_from_slice(&bytes);
            if body.len() > limit {
                return Err(io::Error::other(format!("its body is longer than {limit} bytes")));
            }
        }
        Ok(body)
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use tokio::io::AsyncWriteExt;
    use tokio::net::TcpListener;

    use super::*;
    use crate::wire::Endpoint;

    /// The body of a reply from a host that closes without reading the request.
    async fn body_before_a_reset(status: u16) -> io::Result<Vec<u8>> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let endpoint =
            Endpoint { address: listener.local_addr()?, authority: String::new(), prefix: String::new(), token: None };
        tokio::spawn(async move {
            let (mut socket, _) = listener.accept().await?;
            socket.peek(&mut [0]).await?;
            socket.write_all(format!("HTTP/1.0 {status} \r\n\r\nNo.").as_bytes()).await
        });
        let request = endpoint.request(http::Method::POST, "/").raw_json("{}");
        send(Rc::new(Exchange::new(request))).await?.body(100).await
    }

    #[tokio::test]
    async fn a_reset_ends_a_refusal_but_breaks_any_other_reply() {
        assert_eq!(body_before_a_reset(413).await.unwrap(), b"No.");
        assert!(body_before_a_reset(200).await.is_err());
    }
}
