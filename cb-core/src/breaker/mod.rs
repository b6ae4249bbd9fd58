//! The middle layer: a circuit, made safe to share between threads.
//!
//! The common calls read the `status` and write only their own thread's `counters`.
//! A lock guards everything else, and is never held while
//! user code runs.

mod admit;
mod clock;
mod condition;
mod control;
mod core;
mod counters;
mod handle;
mod latencies;
mod listeners;
mod locked;
#[cfg(cb_loom)]
mod loom_tests;
mod record;
mod sampling;
mod snapshot;
mod status;
pub(crate) mod sync;
#[cfg(feature = "test-util")]
mod test_clock;
#[cfg(not(cb_loom))]
mod thread_index;
mod totals;

pub(crate) use admit::{AttemptKind, CircuitRefusal};
pub(crate) use clock::Clock;
pub use condition::{Condition, KeyCounts};
pub use handle::Breaker;
pub(crate) use handle::CoreRef;
pub use latencies::Latencies;
pub(crate) use listeners::Listeners;
pub use listeners::{Subscription, Transition};
pub(crate) use record::{Ending, Withheld};
pub use snapshot::Snapshot;
pub(crate) use snapshot::Sums;
#[cfg(feature = "test-util")]
pub(crate) use test_clock::TestClock;
pub(crate) use totals::Counter;

pub(crate) use self::core::{Core, Family};
pub(crate) use crate::circuit::Ticket;
