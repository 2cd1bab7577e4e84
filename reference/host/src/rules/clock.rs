//! The host's clock is wall time plus an offset that only grows.

use std::time::Duration;

use agentwire_spec::Refusal;
use agentwire_spec::limits::KEY_HOURS;
use agentwire_spec::requirements::openbot::status;
use hyper::StatusCode;

use super::{Result, Rules};
use crate::store::Time;

pub const HOUR: i64 = 60 * 60 * 1000;
const FURTHEST_YEARS: i64 = 100_000;
const FURTHEST: i64 = FURTHEST_YEARS * 365 * 24 * HOUR;

/// Converts to milliseconds. The result is capped just above the clock's range, so that sums of times cannot overflow.
pub fn millis(span: Duration) -> i64 {
    span.as_millis().min(FURTHEST as u128 + 1) as i64
}

impl Rules<'_> {
    pub fn advance_clock(&mut self, by: Duration) -> Result {
        let offset = self.state.clock_offset + millis(by);
        if offset > FURTHEST {
            let message = format!("The clock moves {FURTHEST_YEARS} years at most.");
            return Err(Refusal::new(StatusCode::BAD_REQUEST, status::BAD_REQUEST, message).into());
        }
        self.store.save_clock_offset(offset)?;
        self.state.clock_offset = offset;
        self.now += millis(by);
        Ok(self.reset_usage_limits()?)
    }

    pub fn prune(&mut self, older_than: Duration) -> Result {
        Ok(self.store.prune(self.now - millis(older_than), self.key_expiry_cutoff())?)
    }

    /// A retry key has expired if it was accepted at or before this time.
    pub(super) fn key_expiry_cutoff(&self) -> Time {
        self.now - KEY_HOURS as i64 * HOUR
    }
}
