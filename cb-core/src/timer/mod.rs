//! Waiting for a time, on a thread or in a task, so that each wait is written once for both.

#[cfg_attr(not(feature = "tokio"), path = "absent.rs")]
#[cfg_attr(all(feature = "tokio", target_family = "wasm", target_os = "unknown"), path = "js.rs")]
#[cfg_attr(
    all(feature = "tokio", not(all(target_family = "wasm", target_os = "unknown"))),
    path = "tokio.rs"
)]
mod runtime;

use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::Duration;

pub(crate) use runtime::{Instant, Sleep, restart, sleep, unconstrained};

/// Whether JavaScript is the host. No thread can block there, and std has no clock or environment.
pub(crate) const IS_ON_JS: bool = cfg!(all(target_family = "wasm", target_os = "unknown"));

/// As good as for ever, and small enough to add to any platform's `Instant`.
pub(crate) const LONGEST: Duration = Duration::from_secs(30 * 365 * 86_400);

pub(crate) enum Timer {
    /// Parks the thread, for the shortest of the sleeps that the last poll found pending.
    /// Under JavaScript it cannot, and every sleep ends at once.
    Thread(Mutex<Option<Duration>>),
    /// Uses tokio's timer, or JavaScript's.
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
        match self {
            Self::Thread(_) => !IS_ON_JS,
            Self::Task => runtime::has_timer(),
        }
    }

    pub(crate) async fn sleep(&self, time: Duration) {
        if let Self::Task = self {
            return unconstrained(sleep(time)).await;
        }
        if IS_ON_JS {
            return;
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
