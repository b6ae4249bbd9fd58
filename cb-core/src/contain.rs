//! Keeps a panic in someone else's code from breaking a call.

use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Wake, Waker};

use event_listener::EventListener;

/// Runs code that may reach a listener, a fleet or a waker. A panic in it is reported by the panic
/// hook and goes no further, so that it can neither leave a breaker half updated nor break a call.
pub(crate) fn contain(work: impl FnOnce()) {
    if let Err(payload) = catch_unwind(AssertUnwindSafe(work)) {
        // The payload's destructor is foreign code too.
        std::mem::forget(catch_unwind(AssertUnwindSafe(|| drop(payload))));
    }
}

/// Awaits `listener`. A waker that panics would leave its event's list broken for every other listener.
pub(crate) async fn notified(mut listener: EventListener) {
    struct Contained(Waker);

    impl Wake for Contained {
        fn wake(self: Arc<Self>) {
            contain(|| self.0.wake_by_ref());
        }
    }

    poll_fn(|cx| {
        let waker = Waker::from(Arc::new(Contained(cx.waker().clone())));
        Pin::new(&mut listener).poll(&mut Context::from_waker(&waker))
    })
    .await;
}
