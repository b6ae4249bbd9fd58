//! Stands in for a task's timer without the `tokio` feature, where a plan with a time limit is refused.

pub(crate) use std::convert::identity as unconstrained;
use std::pin::Pin;
use std::time::Duration;

pub(crate) use web_time::Instant;

pub(crate) type Sleep = std::future::Pending<()>;

pub(super) fn has_timer() -> bool {
    false
}

pub(crate) fn sleep(_: Duration) -> Sleep {
    panic!("waiting in an async call needs cb-core's `tokio` feature")
}

pub(crate) fn restart(_: Pin<&mut Sleep>, _: Duration) {}
