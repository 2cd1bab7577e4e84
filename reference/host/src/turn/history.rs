//! As much of a conversation as fits into a request.

use std::collections::VecDeque;

use super::Exchange;

/// An excerpt of a turn that is shorter than this is useless to a model.
const SHORTEST_EXCERPT: usize = 512;

const GAP: &str = "\n[…part of this message is left out…]\n";

pub struct History {
    /// Oldest first.
    pub exchanges: VecDeque<Exchange>,
    /// False if a turn, or a part of one, did not fit.
    pub is_whole: bool,
    most_bytes: usize,
    pub bytes: usize,
}

impl History {
    pub fn new(most_bytes: usize) -> Self {
        Self { exchanges: VecDeque::new(), is_whole: true, most_bytes, bytes: 0 }
    }

    /// Adds the next older turn. Returns false if there is no more space.
    pub fn prepend(&mut self, mut turn: Exchange) -> bool {
        let length = |turn: &Exchange| turn.input.len() + turn.answer.len();
        let free = self.most_bytes - self.bytes;
        if length(&turn) > free {
            self.is_whole = false;
            // A very long turn is shortened to half of the free space, so that older turns still fit.
            let share = free / 2;
            if length(&turn) <= self.most_bytes / 2 || share < SHORTEST_EXCERPT {
                return false;
            }
            shorten(&mut turn.answer, (share / 2).max(share.saturating_sub(turn.input.len())));
            shorten(&mut turn.input, share - turn.answer.len());
        }
        self.bytes += length(&turn);
        self.exchanges.push_front(turn);
        true
    }
}

/// Removes the middle of a text, because a question usually comes before or after the text that it is about.
fn shorten(text: &mut String, bytes: usize) {
    if text.len() > bytes {
        let end = bytes.saturating_sub(GAP.len()) / 2;
        text.replace_range(text.floor_char_boundary(end)..text.ceil_char_boundary(text.len() - end), GAP);
    }
}
