//! A task's timer, from tokio.

use std::cell::Cell;
use std::pin::Pin;
use std::time::Duration;

use tokio::runtime::{Handle, Id};
/// A body that spends its task's whole budget on every poll must not starve the timer beside it.
pub(crate) use tokio::task::coop::unconstrained;
pub(crate) use tokio::time::{Instant, Sleep};

use super::LONGEST;

/// tokio has no way to ask whether a runtime's timer is on, but to use it and catch the panic.
pub(super) fn has_timer() -> bool {
    thread_local! {
        static LAST_TRIED: Cell<Option<(Id, bool)>> = const { Cell::new(None) };
    }
    let Ok(runtime) = Handle::try_current().map(|handle| handle.id()) else {
        return false;
    };
    let known = LAST_TRIED.get().filter(|&(tried, _)| tried == runtime).map(|(_, works)| works);
    let works = known.unwrap_or_else(|| std::panic::catch_unwind(|| drop(sleep(LONGEST))).is_ok());
    LAST_TRIED.set(Some((runtime, works)));
    works
}

#[inline]
pub(crate) fn sleep(time: Duration) -> Sleep {
    tokio::time::sleep(time.min(LONGEST))
}

/// Sets `timer` to `time` from now. That takes no lock if it is later than before.
#[inline]
pub(crate) fn restart(timer: Pin<&mut Sleep>, time: Duration) {
    timer.reset(Instant::now() + time.min(LONGEST));
}
