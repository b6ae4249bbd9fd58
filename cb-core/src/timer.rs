//! Waiting for a time, on a thread or in a task, so that each wait is written once for both.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::Duration;

#[cfg(not(feature = "tokio"))]
pub(crate) use std::time::Instant;
#[cfg(feature = "tokio")]
pub(crate) use tokio::time::{Instant, Sleep};

/// Stands in for tokio's. A plan with a time limit is refused without that feature.
#[cfg(not(feature = "tokio"))]
pub(crate) type Sleep = std::future::Pending<()>;

/// As good as for ever, and small enough to add to any platform's `Instant`.
pub(crate) const LONGEST: Duration = Duration::from_secs(30 * 365 * 86_400);

pub(crate) enum Timer {
    /// Parks the thread, for the shortest of the sleeps that the last poll found pending.
    Thread(Mutex<Option<Duration>>),
    /// Uses tokio's timer.
    Task,
}

impl Timer {
    /// Blocks the thread until the future from `wait` has ended.
    pub(crate) fn block_on<T>(wait: impl AsyncFnOnce(&Self) -> T) -> T {
        struct Unpark(Thread);

        impl Wake for Unpark {
            fn wake(self: Arc<Self>) {
                self.0.unpark();
            }
        }

        let timer = Self::Thread(Mutex::new(None));
        let waker = Waker::from(Arc::new(Unpark(thread::current())));
        let mut future = pin!(wait(&timer));
        loop {
            if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
                return output;
            }
            let park_for = timer.park_for().and_then(|mut time| time.take());
            thread::park_timeout(park_for.unwrap_or(LONGEST));
        }
    }

    /// Whether [`sleep`](Self::sleep) would work here.
    pub(crate) fn is_available(&self) -> bool {
        matches!(self, Self::Thread(_)) || has_runtime_timer()
    }

    pub(crate) async fn sleep(&self, time: Duration) {
        if let Self::Task = self {
            return unconstrained(sleep(time)).await;
        }
        let started = std::time::Instant::now();
        poll_fn(|_| match (time.saturating_sub(started.elapsed()), self.park_for()) {
            (left, Some(mut shortest)) if !left.is_zero() => {
                *shortest = Some(shortest.map_or(left, |other| other.min(left)));
                Poll::Pending
            }
            _ => Poll::Ready(()),
        })
        .await;
    }

    /// Awaits `future` for at most `limit`.
    pub(crate) async fn within(&self, limit: Duration, future: impl Future<Output = ()>) {
        either(future, self.sleep(limit)).await;
    }

    fn park_for(&self) -> Option<MutexGuard<'_, Option<Duration>>> {
        let Self::Thread(time) = self else { return None };
        time.lock().ok()
    }
}

/// Ends when one of the two does. `preferred` is polled first.
pub(crate) async fn either(preferred: impl Future<Output = ()>, other: impl Future<Output = ()>) {
    let (mut preferred, mut other) = (pin!(preferred), pin!(other));
    poll_fn(|cx| {
        if preferred.as_mut().poll(cx).is_ready() {
            Poll::Ready(())
        } else {
            other.as_mut().poll(cx)
        }
    })
    .await;
}

/// tokio has no way to ask whether a runtime's timer is on, but to use it and catch the panic.
#[cfg(feature = "tokio")]
fn has_runtime_timer() -> bool {
    thread_local! {
        static LAST_TRIED: std::cell::Cell<Option<(tokio::runtime::Id, bool)>> = const { std::cell::Cell::new(None) };
    }
    let Ok(runtime) = tokio::runtime::Handle::try_current().map(|handle| handle.id()) else {
        return false;
    };
    let known = LAST_TRIED.get().filter(|&(tried, _)| tried == runtime).map(|(_, works)| works);
    let works = known.unwrap_or_else(|| std::panic::catch_unwind(|| drop(sleep(LONGEST))).is_ok());
    LAST_TRIED.set(Some((runtime, works)));
    works
}

#[cfg(not(feature = "tokio"))]
fn has_runtime_timer() -> bool {
    false
}

#[cfg(feature = "tokio")]
#[inline]
pub(crate) fn sleep(time: Duration) -> Sleep {
    tokio::time::sleep(time.min(LONGEST))
}

#[cfg(not(feature = "tokio"))]
pub(crate) fn sleep(_: Duration) -> Sleep {
    panic!("waiting in an async call needs cb-core's `tokio` feature")
}

#[cfg(not(feature = "tokio"))]
pub(crate) use std::convert::identity as unconstrained;
/// A body that spends its task's whole budget on every poll must not starve the timer beside it.
#[cfg(feature = "tokio")]
pub(crate) use tokio::task::coop::unconstrained;

/// Sets `timer` to `time` from now. That takes no lock if it is later than before.
#[cfg(feature = "tokio")]
#[inline]
pub(crate) fn restart(timer: std::pin::Pin<&mut Sleep>, time: Duration) {
    timer.reset(Instant::now() + time.min(LONGEST));
}

#[cfg(not(feature = "tokio"))]
pub(crate) fn restart(_: std::pin::Pin<&mut Sleep>, _: Duration) {}
