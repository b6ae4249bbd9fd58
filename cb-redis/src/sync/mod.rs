//! The background thread's work: one task keeps the connection up, and one syncs each breaker.

mod batch;
mod exchange;
mod hub;
mod line;
mod signal;
mod verdict;
mod view;
mod worker;

pub(crate) use hub::Hub;
pub(crate) use line::stay_connected;

/// Locks `mutex`. Nothing that can panic runs under this crate's locks.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// A name for a process or a period, which no other will have.
fn token() -> String {
    use std::hash::{BuildHasher, RandomState};

    // Keyed by the operating system's randomness, so that processes started together differ.
    format!("{:016x}", RandomState::new().hash_one(fastrand::u64(..)))
}
