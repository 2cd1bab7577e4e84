//! The hourly limit.

use std::collections::VecDeque;

use super::clock::HOUR;
use crate::store::Time;

/// Above this count, requests within one second share an entry, so that a huge limit needs little memory or copying.
const EXACT_ENTRIES: usize = 100;

/// The requests that an agent has accepted in the last hour.
#[derive(Clone, Default)]
pub struct HourlyCount {
    entries: VecDeque<(Time, usize)>,
    total: usize,
}

impl HourlyCount {
    /// Counts a request. Returns false, without counting it, if `limit` has been reached.
    pub fn try_add(&mut self, now: Time, limit: usize) -> bool {
        while let Some((_, count)) = self.entries.pop_front_if(|(at, _)| *at <= now - HOUR) {
            self.total -= count;
        }
        if self.total >= limit {
            return false;
        }
        match self.entries.back_mut() {
            Some((at, count)) if self.total >= EXACT_ENTRIES && now - *at < 1000 => *count += 1,
            _ => self.entries.push_back((now, 1)),
        }
        self.total += 1;
        true
    }
}
