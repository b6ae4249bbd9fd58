//! Keeps a panic in someone else's code from breaking a call.

use std::panic::{AssertUnwindSafe, catch_unwind};

/// Runs code that may reach a listener, a fleet or a waker. A panic in it is reported by the panic
/// hook and goes no further, so that it can neither leave a breaker half updated nor break a call.
pub(crate) fn contain(work: impl FnOnce()) {
    if let Err(payload) = catch_unwind(AssertUnwindSafe(work)) {
        // The payload's destructor is foreign code too.
        std::mem::forget(catch_unwind(AssertUnwindSafe(|| drop(payload))));
    }
}
