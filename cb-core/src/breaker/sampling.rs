//! Chooses how many calls one timed call stands for.
//!
//! While calls are few, each takes the lock and is timed, which costs nothing that matters. Past
//! several thousand a second, only that many do, and at least one in [`MOST_WEIGHT`].

use std::time::Duration;

use crate::circuit::{Time, nanos};

const MOST_WEIGHT: u16 = 1024;

/// The weight grows while timed calls come closer together than the first of these, and shrinks while
/// they are further apart than the second.
const CLOSE: Duration = Duration::from_micros(100);
const FAR: Duration = Duration::from_micros(400);

/// So many close calls are only a burst, and all of them are timed.
const BURST: u16 = if cfg!(cb_loom) { 0 } else { 256 };

/// After this long with no timed call, the load has passed.
const STALE: Duration = Duration::from_millis(25);

#[derive(Debug, Default)]
pub(super) struct Sampling {
    last: Time,
    /// How many timed calls have come close together.
    close: u16,
    has_reserved: bool,
}

impl Sampling {
    /// The weight of a call that is timed `now`.
    pub(super) fn next(&mut self, now: Time) -> u16 {
        let gap = now.since(std::mem::replace(&mut self.last, now));
        // Loom replays each schedule, so there the load is always high, whatever the clock says.
        let gap = if cfg!(cb_loom) { Duration::ZERO } else { gap };
        if gap < CLOSE {
            self.close = (self.close + 1).min(BURST + MOST_WEIGHT);
        } else if gap > FAR {
            let shrunk = u64::from(self.close) * nanos(FAR) / nanos(gap);
            self.close = u16::try_from(shrunk).unwrap_or(self.close);
        }
        let weight = self.close.saturating_sub(BURST).max(1);
        self.has_reserved |= weight > 1;
        weight
    }

    /// Whether threads may hold numbers for untimed calls.
    #[inline]
    pub(super) fn has_reserved(&self) -> bool {
        self.has_reserved
    }

    #[inline]
    pub(super) fn is_stale(&self, now: Time) -> bool {
        now > self.last + STALE && !cfg!(cb_loom)
    }
}
