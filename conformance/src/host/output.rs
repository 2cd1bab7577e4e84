//! The last that a host has printed on one of its pipes.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use anstream::adapter::strip_str;
use tokio::io::{AsyncRead, AsyncReadExt};

const KEPT_BYTES: usize = 256 << 10;
const TAIL_LINES: usize = 20;
/// The lines shown from each end of a long stack trace, since some languages name the cause first and some last.
const END_LINES: usize = 15;
const LINE_CHARS: usize = 400;

#[derive(Clone, Default)]
pub struct Output(Arc<Mutex<Kept>>);

#[derive(Default)]
struct Kept {
    pieces: VecDeque<(Instant, Vec<u8>)>,
    bytes: usize,
}

impl Output {
    /// Reads a pipe to its end, so that the host never blocks on it.
    pub async fn follow(self, mut pipe: impl AsyncRead + Unpin) {
        let mut buffer = vec![0; 8192];
        while let Ok(length @ 1..) = pipe.read(&mut buffer).await {
            self.push(&buffer[..length]);
        }
    }

    pub fn push(&self, bytes: &[u8]) {
        let mut kept = self.0.lock().expect("no holder panics");
        kept.bytes += bytes.len();
        kept.pieces.push_back((Instant::now(), bytes.into()));
        while kept.bytes > KEPT_BYTES {
            kept.bytes -= kept.pieces.pop_front().map_or(0, |(_, piece)| piece.len());
        }
    }

    fn text(&self, is_wanted: impl Fn(Instant) -> bool) -> String {
        let kept = self.0.lock().expect("no holder panics");
        let pieces = kept.pieces.iter().filter(|(time, _)| is_wanted(*time));
        String::from_utf8_lossy(&pieces.flat_map(|(_, piece)| piece).copied().collect::<Vec<_>>()).into_owned()
    }

    /// The last lines.
    pub fn tail(&self) -> Option<String> {
        let text = self.text(|_| true);
        let lines: Vec<&str> = text.lines().collect();
        join(&lines[lines.len().saturating_sub(TAIL_LINES)..])
    }

    /// The lines since `moment`, less those of an access log, which other checks fill meanwhile.
    pub fn since(&self, moment: Instant) -> Option<String> {
        let text = strip_str(&self.text(|time| time >= moment)).to_string();
        let mut lines: Vec<&str> = text.lines().filter(|line| !line.contains(" HTTP/1.")).collect();
        if lines.len() > 2 * END_LINES {
            lines.splice(END_LINES..lines.len() - END_LINES, ["…"]);
        }
        join(&lines)
    }
}

fn join(lines: &[&str]) -> Option<String> {
    // A line is cut between words, because a secret that is cut in half might not be masked.
    let shorten = |line: &&str| match line.char_indices().nth(LINE_CHARS) {
        Some((end, _)) => format!("{} …", line[..end].rsplit_once(' ').map_or("", |(words, _)| words)),
        None => (*line).to_owned(),
    };
    Some(lines.iter().map(shorten).collect::<Vec<_>>().join("\n")).filter(|text| !text.trim().is_empty())
}
