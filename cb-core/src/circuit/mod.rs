//! The bottom layer: a pure state machine. It has no clock, lock or atomic.
//!
//! Read `machine` for the states and what each does with a call, and then `transitions`. The rules that
//! they ask are in `opening` and `recovery`, and `view` has what others may read.

mod history;
mod machine;
mod opening;
mod recovery;
mod state;
#[cfg(test)]
mod tests;
mod ticket;
mod time;
mod transitions;
mod usual;
mod view;

pub use history::Transitions;
pub(crate) use machine::Circuit;
pub(crate) use opening::{SlowCalls, Summary, Timeliness, calls_at_stake};
pub(crate) use recovery::{ProbeHints, Probes, probe_wait};
pub use state::{Mode, Outcome, Reason, State};
pub(crate) use ticket::{Number, Period, Role, Ticket};
pub(crate) use time::{Now, Time, nanos, real};
pub(crate) use transitions::LEAST_WAIT_AFTER_STATED_RULE;
pub(crate) use view::Shortcut;
