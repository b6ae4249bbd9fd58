//! The core's concurrency primitives, which loom replaces to explore every interleaving.

use std::sync::PoisonError;
#[cfg(not(cb_loom))]
pub(crate) use std::{
    sync::atomic::{AtomicU32, AtomicU64},
    sync::{Mutex, MutexGuard},
    thread_local,
};

#[cfg(not(cb_loom))]
pub(super) use super::thread_index;

#[cfg(cb_loom)]
pub(crate) use super::loom_tests::primitives::*;

/// Locks `mutex`. No user code runs under the core's locks, so poison carries no meaning.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
