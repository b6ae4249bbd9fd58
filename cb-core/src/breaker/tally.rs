//! Counts that are kept outside the lock. Whoever holds it collects the successes that the circuit
//! has yet to hear of.
//!
//! A name's breaker gives each thread a slot, so that the common calls write nothing shared. A slot
//! has one writer at a time, its thread, and outlives it. Threads with no slot pool their successes
//! in one word. On a keyed breaker, which must stay small, that is all of them.

use std::num::NonZero;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;

use once_cell::race::OnceBox;

use super::gate::{GUARDED, Word};
use super::sync::{AtomicU32, AtomicU64, thread_index};
use super::totals::{Counter, Totals};
use crate::circuit::Period;

/// Slots for every worker of a runtime or two, and for many blocking threads besides.
static SLOTS: LazyLock<usize> =
    LazyLock::new(|| 64 + 2 * std::thread::available_parallelism().map_or(1, NonZero::get));

/// The pooled word is a period above a count of this many bits.
const POOL_BITS: u32 = 16;
const POOL_FULL: u64 = (1 << POOL_BITS) - 1;

#[derive(Debug, Default)]
#[repr(align(64))]
struct Slot {
    /// The [`Word`] that admitted the uncollected successes, which changes only when there are none.
    /// It has [`GUARDED`] set unless the gate shows that same word, and it is a plain one.
    word: AtomicU64,
    successes: AtomicU64,
    collected: AtomicU64,
    aside: [AtomicU64; Counter::ASIDE.len()],
}

impl Slot {
    #[inline]
    fn word(&self) -> Word {
        Word(self.word.load(Relaxed) & !GUARDED)
    }

    fn set_word(&self, word: Word, at_gate: Word) {
        let guard = if word == at_gate && word.is_plain() { 0 } else { GUARDED };
        self.word.store(word.0 | guard, Relaxed);
    }
}

#[inline]
fn bump(own: &AtomicU64) {
    own.store(own.load(Relaxed) + 1, Relaxed);
}

#[derive(Debug, Default)]
pub(super) struct Tally {
    slots: Box<[OnceBox<Slot>]>,
    /// Zero, which is no period, until a success under the lock opens it.
    pool: AtomicU64,
    /// No slot from here on is in use.
    used: AtomicU32,
}

impl Tally {
    pub(super) fn with_slots() -> Self {
        Self { slots: (0..*SLOTS).map(|_| OnceBox::new()).collect(), ..Self::default() }
    }

    #[inline]
    fn own_slot(&self) -> Option<&Slot> {
        self.slots.get(thread_index::current())?.get()
    }

    #[inline]
    fn slots_in_use(&self) -> impl Iterator<Item = &Slot> {
        self.slots.iter().take(self.used.load(Relaxed) as usize).filter_map(OnceBox::get)
    }

    /// Counts a success, if this thread's slot is set up for `word` and nothing else need be checked.
    #[inline]
    pub(super) fn plain_success(&self, word: Word) -> bool {
        let slot = self.own_slot().filter(|slot| slot.word.load(Relaxed) == word.0);
        slot.inspect(|slot| bump(&slot.successes)).is_some()
    }

    /// Counts a success, if this thread's slot or else the pool is set up for `word`.
    #[inline]
    pub(super) fn success(&self, word: Word) -> bool {
        if let Some(slot) = self.own_slot() {
            return (slot.word() == word).then(|| bump(&slot.successes)).is_some();
        }
        // A thread that could have a slot takes the lock once to get it.
        let may_pool = self.slots.is_empty()
            || (self.slots.len()..usize::MAX).contains(&thread_index::current());
        let has_room =
            |pool: u64| pool >> POOL_BITS == word.period().0 && pool & POOL_FULL != POOL_FULL;
        may_pool
            && self
                .pool
                .fetch_update(Relaxed, Relaxed, |pool| has_room(pool).then_some(pool + 1))
                .is_ok()
    }

    /// Counts one of [`Counter::ASIDE`], if this thread has a slot.
    #[inline]
    pub(super) fn count(&self, counter: Counter) -> bool {
        self.own_slot().inspect(|slot| bump(&slot.aside[counter as usize])).is_some()
    }

    /// Passes on the new successes, and closes the pool. Called under the core's lock.
    #[inline]
    pub(super) fn collect(&self, mut take: impl FnMut(Period, u64)) {
        let pool = if self.pool.load(Relaxed) == 0 { 0 } else { self.pool.swap(0, Relaxed) };
        if pool & POOL_FULL > 0 {
            take(Period(pool >> POOL_BITS), pool & POOL_FULL);
        }
        for slot in self.slots_in_use() {
            let successes = slot.successes.load(Relaxed);
            let new = successes - slot.collected.load(Relaxed);
            if new > 0 {
                slot.collected.store(successes, Relaxed);
                take(slot.word().period(), new);
            }
        }
    }

    /// Sets this thread's slot or else the pool up for `word`. Called under the lock, after `collect`.
    pub(super) fn enrol(&self, word: Word, at_gate: Word) {
        let index = if self.slots.is_empty() { 0 } else { thread_index::claim() };
        match (self.slots.get(index), u32::try_from(index)) {
            (Some(slot), Ok(index)) => {
                slot.get_or_init(Box::default).set_word(word, at_gate);
                self.used.store(self.used.load(Relaxed).max(index + 1), Relaxed);
            }
            _ => self.pool.store(word.period().0 << POOL_BITS, Relaxed),
        }
    }

    /// Tells the slots of the gate's new word, so that a success need not read it again. Called
    /// under the core's lock.
    #[cold]
    pub(super) fn follow(&self, at_gate: Word) {
        for slot in self.slots_in_use() {
            slot.set_word(slot.word(), at_gate);
        }
    }

    /// Called under the core's lock.
    pub(super) fn add_to(&self, totals: &mut Totals) {
        for slot in self.slots_in_use() {
            for counter in Counter::ASIDE {
                totals[counter] += slot.aside[counter as usize].load(Relaxed);
            }
        }
    }
}
