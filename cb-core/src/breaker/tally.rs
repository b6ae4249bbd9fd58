//! Counts that each thread keeps for itself, so that the common calls write nothing shared.
//!
//! A slot has one writer at a time, its thread, and outlives it. Whoever holds the shell's lock
//! collects the successes that the circuit has yet to hear of.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;

use super::sync::{AtomicU64, ThreadLocal};
use super::totals::{Counter, Totals};
use crate::circuit::Period;

#[derive(Debug, Default)]
#[repr(align(64))]
struct Slot {
    /// The period of the uncollected successes. It changes only when there are none.
    period: AtomicU64,
    successes: AtomicU64,
    collected: AtomicU64,
    aside: [AtomicU64; Counter::ASIDE.len()],
}

#[inline]
fn bump(own: &AtomicU64) {
    own.store(own.load(Relaxed) + 1, Relaxed);
}

#[derive(Debug, Default)]
pub(super) struct Tally(ThreadLocal<Slot>);

impl Tally {
    /// Counts a success, if this thread's slot is set up for `period`.
    #[inline]
    pub(super) fn success(&self, period: Period) -> bool {
        let slot = self.0.get().filter(|slot| slot.period.load(Relaxed) == period.0);
        slot.inspect(|slot| bump(&slot.successes)).is_some()
    }

    /// Counts one of [`Counter::ASIDE`], if this thread has a slot.
    #[inline]
    pub(super) fn count(&self, counter: Counter) -> bool {
        self.0.get().inspect(|slot| bump(&slot.aside[counter as usize])).is_some()
    }

    /// Passes on each thread's new successes. Called under the shell's lock.
    pub(super) fn collect(&self, mut take: impl FnMut(Period, u64)) {
        for slot in &self.0 {
            let successes = slot.successes.load(Relaxed);
            let new = successes - slot.collected.load(Relaxed);
            if new > 0 {
                slot.collected.store(successes, Relaxed);
                take(Period(slot.period.load(Relaxed)), new);
            }
        }
    }

    /// Sets this thread's slot up for `period`. Called under the shell's lock, after `collect`.
    pub(super) fn enrol(&self, period: Period) {
        let slot = self.0.get().or_else(|| unless_exiting(|| self.0.get_or(Slot::default)));
        if let Some(slot) = slot {
            slot.period.store(period.0, Relaxed);
        }
    }

    pub(super) fn add_to(&self, totals: &mut Totals) {
        for slot in &self.0 {
            for counter in Counter::ASIDE {
                totals[counter] += slot.aside[counter as usize].load(Relaxed);
            }
        }
    }
}

/// `ThreadLocal::get_or` panics once its own thread-local has been destroyed, and a protected call
/// may come from a later destructor. Ours is made just after it, so it is destroyed just before.
fn unless_exiting<T>(get: impl FnOnce() -> T) -> Option<T> {
    struct Sentinel;

    impl Drop for Sentinel {
        fn drop(&mut self) {
            EXITING.set(true);
        }
    }

    std::thread_local! {
        static EXITING: Cell<bool> = const { Cell::new(false) };
        static SENTINEL: Sentinel = const { Sentinel };
    }

    (!EXITING.get()).then(get).inspect(|_| SENTINEL.with(|_| ()))
}
