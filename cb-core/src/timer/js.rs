//! A task's timer, from JavaScript's `setTimeout`.

pub(crate) use std::convert::identity as unconstrained;
use std::pin::Pin;
use std::time::Duration;

pub(crate) use futures_timer::Delay as Sleep;
pub(crate) use web_time::Instant;

/// `setTimeout` fires at once if it is given more than 2^31 ms, which is a little over this.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(24 * 86_400);

pub(super) fn has_timer() -> bool {
    true
}

pub(crate) fn sleep(time: Duration) -> Sleep {
    // The part of a millisecond is cut off, so this rounds up.
    Sleep::new(time.min(LONGEST_TIMEOUT) + Duration::from_nanos(999_999))
}

pub(crate) fn restart(mut timer: Pin<&mut Sleep>, time: Duration) {
    timer.set(sleep(time));
}
