//! The bottom layer: a pure state machine. It has no clock, lock or atomic.
//!
//! `machine` has the states and what moves between them. The rules that it asks are in `opening` and
//! `recovery`, and `view` has what others may read.

mod history;
mod machine;
mod opening;
mod recovery;
mod state;
#[cfg(test)]
mod tests;
mod ticket;
mod time;
mod usual;
mod view;

pub use history::Transitions;
pub(crate) use machine::{Circuit, LEAST_WAIT_AFTER_STATED_RULE};
pub(crate) use opening::{SlowCalls, Summary, Timeliness, calls_at_stake};
pub(crate) use recovery::{ProbeHints, Probes, probe_wait};
pub use state::{Mode, Outcome, Reason, State};
pub(crate) use ticket::{Number, Period, Role, Ticket};
pub(crate) use time::{Now, Time, nanos, real};
pub(crate) use view::Shortcut;
