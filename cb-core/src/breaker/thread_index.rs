//! A small number for each live thread, to index its slot of counters by.
//!
//! The `thread_local` crate does this job too, but its lookup costs more than all the rest of a
//! healthy call, and it panics when called from a thread-local's destructor.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The index of a thread that has claimed none, or is exiting. It is past the end of every table.
const NONE: usize = usize::MAX;

thread_local! {
    static INDEX: Cell<usize> = const { Cell::new(NONE) };
    static CLAIM: Claim = Claim::new();
}

#[inline]
pub(crate) fn current() -> usize {
    INDEX.get()
}

/// Gives this thread the lowest free index, unless it has one or is exiting, and returns [`current`].
pub(crate) fn claim() -> usize {
    CLAIM.try_with(|claim| claim.0).unwrap_or(NONE)
}

struct Indexes {
    issued: usize,
    free: BTreeSet<usize>,
}

/// This lock also orders a slot's last write by one thread before its first by the next.
fn indexes() -> MutexGuard<'static, Indexes> {
    static INDEXES: Mutex<Indexes> = Mutex::new(Indexes { issued: 0, free: BTreeSet::new() });
    INDEXES.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Claim(usize);

impl Claim {
    fn new() -> Self {
        let mut indexes = indexes();
        let index = indexes.free.pop_first().unwrap_or(indexes.issued);
        indexes.issued = indexes.issued.max(index + 1);
        INDEX.set(index);
        Self(index)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        INDEX.set(NONE);
        indexes().free.insert(self.0);
    }
}
