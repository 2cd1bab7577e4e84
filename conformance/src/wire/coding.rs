//! Decompresses replies as they arrive, as Python's `requests` and Node's `fetch` do.

use std::io::{self, Write};

use bytes::Bytes;
use flate2::write::{MultiGzDecoder, ZlibDecoder};
use http::HeaderMap;

/// The header that those clients send.
pub const ACCEPT_ENCODING: (&str, &str) = ("Accept-Encoding", "gzip, deflate");

pub enum Decoder {
    Gzip(Box<MultiGzDecoder<Plain>>),
    Deflate(ZlibDecoder<Plain>),
}

/// The decompressed output of one read. Its size is limited, since a few bytes can expand to gigabytes.
#[derive(Default)]
pub struct Plain(Vec<u8>);

impl Decoder {
    pub fn for_reply(headers: &HeaderMap) -> Option<Self> {
        match headers.get("content-encoding")?.as_bytes().to_ascii_lowercase().as_slice() {
            b"gzip" | b"x-gzip" => Some(Self::Gzip(Box::new(MultiGzDecoder::new(Plain::default())))),
            b"deflate" => Some(Self::Deflate(ZlibDecoder::new(Plain::default()))),
            _ => None,
        }
    }

    /// Returns everything that can be decompressed now that `bytes` have arrived.
    pub fn decode(&mut self, bytes: &[u8]) -> io::Result<Bytes> {
        let feed = |decoder: &mut dyn Write| decoder.write_all(bytes).and_then(|()| decoder.flush());
        let plain = match self {
            Self::Gzip(decoder) => feed(decoder).map(|()| decoder.get_mut()),
            Self::Deflate(decoder) => feed(decoder).map(|()| decoder.get_mut()),
        };
        Ok(std::mem::take(&mut plain?.0).into())
    }
}

impl Write for Plain {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        const MOST_BYTES: usize = 16 << 20;
        if self.0.len() > MOST_BYTES {
            return Err(io::Error::other(format!("its body is longer than {MOST_BYTES} bytes")));
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
