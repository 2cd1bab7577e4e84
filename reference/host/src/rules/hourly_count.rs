//! The hourly limit.

use std::collections::VecDeque;

use super::clock::HOUR;
use crate::store::Time;

/// Past this many, the requests of one second share an entry, so that a huge limit costs little to keep and copy.
const TIMED_SINGLY: usize = 100;

/// The requests that an agent has accepted in the last hour.
#[derive(Clone, Default)]
pub struct HourlyCount {
    spends: VecDeque<(Time, usize)>,
    spent: usize,
}

impl HourlyCount {
    /// Counts a request, unless `limit` are counted already.
    pub fn spend(&mut self, now: Time, limit: usize) -> bool {
        while let Some((_, count)) = self.spends.pop_front_if(|(at, _)| *at <= now - HOUR) {
            self.spent -= count;
        }
        if self.spent >= limit {
            return false;
        }
        match self.spends.back_mut() {
            Some((at, count)) if self.spent >= TIMED_SINGLY && now - *at < 1000 => *count += 1,
            _ => self.spends.push_back((now, 1)),
        }
        self.spent += 1;
        true
    }
}
