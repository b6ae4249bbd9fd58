//! Waiting with a limit, by parking the thread or on tokio's timer.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

/// As good as for ever, and small enough to add to any platform's `Instant`.
#[cfg(feature = "tokio")]
pub(super) const LONGEST: Duration = Duration::from_hours(24 * 365 * 30);

pub(super) trait Timer {
    fn is_available() -> bool;

    /// `future`'s output, or `None` once `limit` has passed.
    async fn within<F: Future>(limit: Duration, future: F) -> Option<F::Output>;
}

pub(super) struct Blocking;

impl Timer for Blocking {
    fn is_available() -> bool {
        true
    }

    async fn within<F: Future>(limit: Duration, future: F) -> Option<F::Output> {
        struct Unpark(Thread);

        impl Wake for Unpark {
            fn wake(self: Arc<Self>) {
                self.0.unpark();
            }
        }

        let started = Instant::now();
        let waker = Waker::from(Arc::new(Unpark(thread::current())));
        let mut future = pin!(future);
        loop {
            if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
                return Some(output);
            }
            thread::park_timeout(limit.checked_sub(started.elapsed())?);
        }
    }
}

pub(super) struct Runtime;

#[cfg(feature = "tokio")]
impl Timer for Runtime {
    fn is_available() -> bool {
        tokio::runtime::Handle::try_current().is_ok()
    }

    async fn within<F: Future>(limit: Duration, future: F) -> Option<F::Output> {
        tokio::time::timeout(limit.min(LONGEST), future).await.ok()
    }
}

#[cfg(not(feature = "tokio"))]
impl Timer for Runtime {
    fn is_available() -> bool {
        false
    }

    async fn within<F: Future>(_: Duration, _: F) -> Option<F::Output> {
        panic!("a backoff in an async call needs cb-core's `tokio` feature")
    }
}
