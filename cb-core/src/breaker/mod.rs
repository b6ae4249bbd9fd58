//! The middle layer: the concurrent shell around a circuit.
//!
//! An atomic word answers the common calls. A lock guards everything else, and is never held while
//! user code runs.

mod admit;
mod bulkhead;
mod clock;
mod control;
mod eviction;
mod family;
pub mod fleet;
mod gate;
mod handle;
mod key;
mod keys;
mod ledger;
mod link;
mod listeners;
#[cfg(cb_loom)]
mod loom_tests;
mod nesting;
mod record;
mod shell;
mod snapshot;
mod sync;
mod tally;
#[cfg(feature = "test-util")]
mod test_clock;
#[cfg(not(cb_loom))]
mod thread_index;
mod ticket;
mod totals;

pub(crate) use clock::Clock;
pub(crate) use family::Family;
pub use handle::Breaker;
pub(crate) use key::{shorten, with_shortened};
pub(crate) use listeners::Listeners;
pub use listeners::{Subscription, Transition};
pub(crate) use nesting::Scope;
pub(crate) use record::Withheld;
pub(crate) use shell::Shell;
pub use snapshot::Snapshot;
#[cfg(feature = "test-util")]
pub(crate) use test_clock::TestClock;
pub(crate) use ticket::{Answer, Denial, Entrant, Report, Ticket};
pub(crate) use totals::Counter;
