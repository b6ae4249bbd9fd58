//! A call that a hand-written future holds between polls.

use std::task::Poll;

/// Lends the call in `slot` to `poll`, and keeps it only if that is pending. So, as in an
/// `async fn`, a panic ends the call at once, and a future that has ended cannot start another.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn poll_held<C, T>(
    slot: &mut Option<C>,
    poll: impl FnOnce(&mut C) -> Poll<T>,
) -> Poll<T> {
    let guard = Clear(slot);
    let polled = poll(guard.0.as_mut().unwrap_or_else(ended));
    if polled.is_pending() {
        std::mem::forget(guard);
    }
    polled
}

struct Clear<'a, C>(&'a mut Option<C>);

impl<C> Drop for Clear<'_, C> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn drop(&mut self) {
        *self.0 = None;
    }
}

#[cold]
pub(super) fn ended<T>() -> T {
    panic!("a call's future was polled after it ended")
}
