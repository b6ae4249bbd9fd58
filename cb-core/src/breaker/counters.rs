//! What calls count outside the lock. Whoever holds it collects what the circuit has yet to hear of.
//!
//! Under load, a call that takes the lock reserves the next few numbers for its thread. The calls
//! that follow use them up, and count their successes, without the lock or a clock.
//!
//! A name's breaker gives each thread a slot, so those calls write nothing shared. A slot has one
//! writer at a time, its thread, and outlives it. Threads with no slot share two words instead. On a
//! keyed breaker, which must stay small, that is all of them.

use std::num::NonZero;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;

use once_cell::race::OnceBox;

use super::sync::{AtomicU32, AtomicU64, thread_index};
use super::totals::{Counter, Totals};
use crate::circuit::{Number, Period};

/// Slots for every worker of a runtime or two, and for many blocking threads besides.
static SLOTS: LazyLock<usize> =
    LazyLock::new(|| 64 + 2 * std::thread::available_parallelism().map_or(1, NonZero::get));

/// Equal to no period.
const NO_PERIOD: u64 = u64::MAX;

#[derive(Debug, Default)]
#[repr(align(64))]
struct Slot {
    /// The period that its calls belong to. It changes only when all have been collected.
    period: AtomicU32,
    /// The same while a success needs no other check, and otherwise [`NO_PERIOD`].
    unchecked: AtomicU64,
    /// The numbers reserved for this thread, and the first that has not been collected.
    next: AtomicU64,
    end: AtomicU64,
    next_collected: AtomicU64,
    successes: AtomicU64,
    successes_collected: AtomicU64,
    others: [AtomicU64; Counter::OUTSIDE_LOCK.len()],
}

impl Slot {
    #[inline]
    fn period(&self) -> Period {
        Period(self.period.load(Relaxed))
    }

    fn allow_unchecked(&self, passing: Option<Period>) {
        let period = passing.filter(|&passing| passing == self.period());
        self.unchecked.store(period.map_or(NO_PERIOD, |period| period.0.into()), Relaxed);
    }
}

#[inline]
fn bump(own: &AtomicU64) {
    own.store(own.load(Relaxed) + 1, Relaxed);
}

/// How far `count` has moved since it was last `collected`.
#[inline]
fn collect(count: &AtomicU64, collected: &AtomicU64) -> u64 {
    let (count, before) = (count.load(Relaxed), collected.load(Relaxed));
    if count != before {
        collected.store(count, Relaxed);
    }
    count - before
}

#[expect(clippy::cast_possible_truncation, reason = "to take a part of a word")]
fn low_half(word: u64) -> u32 {
    word as u32
}

/// The slot of the threads that have none of their own.
#[derive(Debug, Default)]
struct Shared {
    /// A period above its count of successes, or zero while none may be counted.
    successes: AtomicU64,
    /// The number after the last reserved, above the low half of their period and how many are left.
    numbers: AtomicU64,
    /// How many were left when they were last collected, and their period.
    left_collected: AtomicU32,
    period: AtomicU32,
}

const LEFT: u32 = 0xffff;

impl Shared {
    fn start(&self, period: Period) -> Option<Number> {
        let take = |word: u64| {
            let (low_period, left) = (low_half(word) >> 16, low_half(word) & LEFT);
            (low_period == period.0 & 0xffff && left > 0).then(|| word - 1)
        };
        let word = self.numbers.fetch_update(Relaxed, Relaxed, take).ok()?;
        Some(Number(low_half(word >> u32::BITS).wrapping_sub(low_half(word) & LEFT)))
    }

    fn success(&self, period: Period) -> bool {
        let add = |word: u64| {
            (word != 0 && word >> u32::BITS == u64::from(period.0) && low_half(word) < u32::MAX)
                .then(|| word + 1)
        };
        self.successes.fetch_update(Relaxed, Relaxed, add).is_ok()
    }

    fn reserve(&self, period: Period, first: Number, count: u16) {
        let low = period.0 << 16 | u32::from(count);
        let new = u64::from(first.plus(count.into()).0) << u32::BITS | u64::from(low);
        // Other threads may have taken numbers since the last collection.
        let taken =
            self.left_collected.load(Relaxed) - (low_half(self.numbers.swap(new, Relaxed)) & LEFT);
        let is_same_period = self.period.swap(period.0, Relaxed) == period.0;
        self.left_collected.store(u32::from(count) + taken * u32::from(is_same_period), Relaxed);
    }

    #[inline]
    fn collect(&self, take: &mut impl FnMut(Period, u64, u64)) {
        let before = self.left_collected.load(Relaxed);
        if before > 0 {
            let left = low_half(self.numbers.load(Relaxed)) & LEFT;
            self.left_collected.store(left, Relaxed);
            take(Period(self.period.load(Relaxed)), (before - left).into(), 0);
        }
        if self.successes.load(Relaxed) != 0 {
            let word = self.successes.swap(0, Relaxed);
            take(Period(low_half(word >> u32::BITS)), 0, low_half(word).into());
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Counters {
    slots: Box<[OnceBox<Slot>]>,
    shared: Shared,
    /// No slot from here on is in use.
    used: AtomicU32,
}

/// For any thread, without the lock.
impl Counters {
    pub(super) fn with_slots() -> Self {
        Self { slots: (0..*SLOTS).map(|_| OnceBox::new()).collect(), ..Self::default() }
    }

    #[inline]
    fn own_slot(&self) -> Option<&Slot> {
        self.slots.get(thread_index::current())?.get()
    }

    /// Takes a number that was reserved for this thread, in what is probably the `current` period.
    #[inline]
    pub(super) fn start(&self, current: Period) -> Option<(Period, Number)> {
        let Some(slot) = self.own_slot() else {
            return Some((current, self.shared.start(current)?));
        };
        let next = slot.next.load(Relaxed);
        (next < slot.end.load(Relaxed)).then(|| {
            slot.next.store(next + 1, Relaxed);
            (slot.period(), Number(low_half(next)))
        })
    }

    /// Counts a success, if this thread's slot is set up for `period` and nothing need be checked.
    #[inline]
    pub(super) fn unchecked_success(&self, period: Period) -> bool {
        let slot =
            self.own_slot().filter(|slot| slot.unchecked.load(Relaxed) == u64::from(period.0));
        slot.inspect(|slot| bump(&slot.successes)).is_some()
    }

    /// Counts a success, if this thread's slot or else the shared one is set up for `period`.
    pub(super) fn success(&self, period: Period) -> bool {
        if let Some(slot) = self.own_slot() {
            return (slot.period() == period).then(|| bump(&slot.successes)).is_some();
        }
        // A thread that could have a slot takes the lock once to get it.
        let may_share = self.slots.is_empty()
            || (self.slots.len()..usize::MAX).contains(&thread_index::current());
        may_share && self.shared.success(period)
    }

    /// Counts one of [`Counter::OUTSIDE_LOCK`], if this thread has a slot.
    #[inline]
    pub(super) fn count(&self, counter: Counter) -> bool {
        self.own_slot().inspect(|slot| bump(&slot.others[counter as usize])).is_some()
    }
}

/// For the thread that holds the lock.
impl Counters {
    #[inline]
    fn slots_in_use(&self) -> impl Iterator<Item = &Slot> {
        self.slots.iter().take(self.used.load(Relaxed) as usize).filter_map(OnceBox::get)
    }

    /// Passes on how many calls of a period have started, and how many have succeeded.
    #[inline]
    pub(super) fn collect(&self, mut take: impl FnMut(Period, u64, u64)) {
        self.shared.collect(&mut take);
        for slot in self.slots_in_use() {
            let successes = collect(&slot.successes, &slot.successes_collected);
            let started = collect(&slot.next, &slot.next_collected);
            if started + successes > 0 {
                take(slot.period(), started, successes);
            }
        }
    }

    /// Sets this thread up to count for `period`, and reserves it any `numbers`: the first, and how
    /// many. Comes after [`collect`](Self::collect).
    pub(super) fn prepare(
        &self,
        period: Period,
        passing: Option<Period>,
        numbers: Option<(Number, u16)>,
    ) {
        let index = if self.slots.is_empty() { 0 } else { thread_index::claim() };
        let (Some(slot), Ok(index)) = (self.slots.get(index), u32::try_from(index)) else {
            self.shared.successes.store(u64::from(period.0) << u32::BITS, Relaxed);
            if let Some((first, count)) = numbers {
                self.shared.reserve(period, first, count);
            }
            return;
        };
        let slot = slot.get_or_init(Box::default);
        if index >= self.used.load(Relaxed) {
            self.used.store(index + 1, Relaxed);
        }
        slot.period.store(period.0, Relaxed);
        slot.allow_unchecked(passing);
        if let Some((Number(first), count)) = numbers {
            slot.next.store(first.into(), Relaxed);
            slot.next_collected.store(first.into(), Relaxed);
            slot.end.store(u64::from(first) + u64::from(count), Relaxed);
        }
    }

    /// Takes back every reserved number, and says which period's successes need no check now.
    #[cold]
    pub(super) fn revoke(&self, passing: Option<Period>) {
        self.shared.reserve(Period(self.shared.period.load(Relaxed)), Number::default(), 0);
        for slot in self.slots_in_use() {
            slot.end.store(0, Relaxed);
            slot.allow_unchecked(passing);
        }
    }

    pub(super) fn sum(&self, counter: Counter) -> u64 {
        self.slots_in_use().map(|slot| slot.others[counter as usize].load(Relaxed)).sum()
    }

    pub(super) fn add_to(&self, totals: &mut Totals) {
        for counter in Counter::OUTSIDE_LOCK {
            totals[counter] += self.sum(counter);
        }
    }
}
