//! Notices when many calls go on failing, though not most.
//!
//! A quota does that, and so do errors that have nothing to do with load. Only sending less for a
//! moment tells them apart. That refuses about ten calls, so it waits for many more failures than that.

use crate::circuit::time::real;

/// Failures beyond this share of calls are a surplus. Scattered errors of up to 30% are left alone.
const STRAINED: f64 = 0.32;

/// The surplus at which sending less is tried. It doubles with each try, until all is well again.
const FIRST_SURPLUS: f64 = 20.0;
const MOST_DOUBLINGS: u8 = 16;

/// So many calls with no failure show that all is well.
const WELL: u64 = 50;

#[derive(Debug, Default)]
pub(super) struct Strain {
    surplus: f64,
    /// The calls that had started when the surplus began, and at the last failure.
    first: u64,
    last: u64,
    tries: u8,
}

impl Strain {
    /// Takes a failure, when `total` calls have started. Returns the share of calls that fail, if it is
    /// time to try sending less.
    pub(super) fn add_failure(&mut self, total: u64, running: u64) -> Option<f64> {
        let started = total - std::mem::replace(&mut self.last, total);
        self.tries = if started >= WELL { 0 } else { self.tries };
        // Calls that are still running may yet use what they have earned.
        let least = -STRAINED * real(running + 1);
        let mut surplus = self.surplus - STRAINED * real(started);
        if surplus <= least {
            (surplus, self.first) = (least, total);
        }
        self.surplus = surplus + 1.0;
        (surplus >= FIRST_SURPLUS * f64::from(1_u32 << self.tries)).then(|| {
            let calls = total - std::mem::replace(&mut self.first, total);
            (self.surplus, self.tries) = (0.0, MOST_DOUBLINGS.min(self.tries + 1));
            (STRAINED + surplus / real(calls)).min(0.5)
        })
    }

    pub(super) fn forget(&mut self) {
        *self = Self { tries: self.tries, ..Self::default() };
    }
}
