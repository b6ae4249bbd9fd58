//! The middle layer: a circuit, made safe to share between threads.
//!
//! An atomic word answers the common calls. A lock guards everything else, and is never held while
//! user code runs.

mod admit;
mod clock;
mod control;
mod core;
mod gate;
mod handle;
mod ledger;
mod listeners;
#[cfg(cb_loom)]
mod loom_tests;
mod record;
mod snapshot;
pub(crate) mod sync;
mod tally;
#[cfg(feature = "test-util")]
mod test_clock;
#[cfg(not(cb_loom))]
mod thread_index;
mod ticket;
mod totals;

pub(crate) use clock::Clock;
pub use handle::Breaker;
pub(crate) use handle::CoreRef;
pub(crate) use listeners::Listeners;
pub use listeners::{Subscription, Transition};
pub(crate) use record::Withheld;
pub use snapshot::Snapshot;
pub(crate) use snapshot::Sums;
#[cfg(feature = "test-util")]
pub(crate) use test_clock::TestClock;
pub(crate) use ticket::{AttemptKind, CircuitRefusal, Ending, Ticket};
pub(crate) use totals::Counter;

pub(crate) use self::core::{Core, Family};
