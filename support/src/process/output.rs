//! The latest output of a child process.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use anstream::adapter::strip_str;
use tokio::io::{AsyncRead, AsyncReadExt};

const KEPT_BYTES: usize = 256 << 10;

/// The latest output of a child process. Its clones share it.
#[derive(Clone, Default)]
pub struct Output(Arc<Mutex<Kept>>);

#[derive(Default)]
struct Kept {
    pieces: VecDeque<(Instant, Vec<u8>)>,
    bytes: usize,
    is_cut: bool,
}

impl Output {
    /// Reads a pipe to its end, so that the child never blocks on it.
    pub async fn follow(self, mut pipe: impl AsyncRead + Unpin) {
        let mut buffer = vec![0; 8192];
        while let Ok(length @ 1..) = pipe.read(&mut buffer).await {
            self.push(&buffer[..length]);
        }
    }

    /// Adds what the child has printed.
    pub fn push(&self, bytes: &[u8]) {
        let mut kept = self.0.lock().expect("nothing panics under this lock");
        kept.bytes += bytes.len();
        kept.pieces.push_back((Instant::now(), bytes.into()));
        while kept.bytes > KEPT_BYTES {
            kept.bytes -= kept.pieces.pop_front().map_or(0, |(_, piece)| piece.len());
            kept.is_cut = true;
        }
    }

    /// What was printed since `moment`, or else all that is kept, without colour codes.
    pub fn text(&self, moment: Option<Instant>) -> String {
        strip_str(&self.raw_text(moment)).to_string()
    }

    /// The same with its colour codes.
    pub fn raw_text(&self, moment: Option<Instant>) -> String {
        let kept = self.0.lock().expect("nothing panics under this lock");
        let first = kept.pieces.partition_point(|(time, _)| Some(*time) < moment);
        let bytes = Vec::from_iter(kept.pieces.range(first..).flat_map(|(_, piece)| piece).copied());
        let text = String::from_utf8_lossy(&bytes);
        // The first word may be half of a secret, which no one could recognise and mask.
        text.trim_start_matches(|c: char| kept.is_cut && first == 0 && !c.is_whitespace()).into()
    }
}
