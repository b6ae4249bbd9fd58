//! What a circuit remembers of its changes of state, and why they came.

use std::collections::VecDeque;
use std::fmt;
use std::ops::AddAssign;
use std::time::Duration;

use super::state::{Reason, State};
use super::time::Time;

/// How often a circuit has gone from each state to each other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Transitions([[u64; 3]; 3]);

impl Transitions {
    /// The number of transitions from `from` to `to`.
    #[must_use]
    pub fn count(&self, from: State, to: State) -> u64 {
        self.0[from as usize][to as usize]
    }

    /// The number of transitions of every kind.
    #[must_use]
    pub fn total(&self) -> u64 {
        self.0.as_flattened().iter().sum()
    }
}

impl AddAssign for Transitions {
    fn add_assign(&mut self, other: Self) {
        for (sum, count) in self.0.as_flattened_mut().iter_mut().zip(other.0.as_flattened()) {
            *sum += count;
        }
    }
}

/// What a rule saw that made it trip. It displays as a sentence for whoever is on call.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Cause {
    Streak { failures: u64 },
    Rate { calls: u64, failures: u64 },
    Majority { calls: u64, failures: u64, usual_share: Option<f64> },
    Strain { share: f64 },
    Slowdown { running: u64, waited: Duration, usual: Duration },
}

impl Cause {
    pub(super) fn reason(self) -> Reason {
        match self {
            Self::Streak { .. } => Reason::ConsecutiveFailures,
            Self::Rate { .. } => Reason::FailureRate,
            Self::Majority { calls, failures, .. } if calls <= failures => {
                Reason::ConsecutiveFailures
            }
            Self::Majority { .. } => Reason::MostCallsFailed,
            Self::Strain { .. } => Reason::Overload,
            Self::Slowdown { .. } => Reason::Slowdown,
        }
    }

    pub(super) fn failures(self) -> u64 {
        match self {
            Self::Streak { failures }
            | Self::Rate { failures, .. }
            | Self::Majority { failures, .. } => failures,
            Self::Strain { .. } | Self::Slowdown { .. } => 0,
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Streak { failures: 1 } => write!(f, "a call failed"),
            Self::Streak { failures } => write!(f, "{failures} calls in a row failed"),
            Self::Rate { calls, failures } => {
                write!(f, "{failures} of the last {calls} calls failed")
            }
            Self::Majority { calls, failures, usual_share } => {
                if calls <= failures {
                    write!(f, "{failures} calls in a row failed")?;
                } else {
                    write!(f, "{failures} of {calls} calls failed")?;
                }
                match usual_share.map(|share| share * 100.0) {
                    Some(percent) if percent >= 0.05 => {
                        write!(f, ", where {percent:.1}% usually do")
                    }
                    Some(_) => write!(f, ", where hardly any usually do"),
                    None => Ok(()),
                }
            }
            Self::Strain { share } => write!(
                f,
                "{:.0}% of calls kept failing, which sending less may cure",
                share * 100.0
            ),
            Self::Slowdown { running, waited, usual } => write!(
                f,
                "{running} calls were in flight and waiting up to {waited:.1?}, where {usual:.1?} is usual"
            ),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Change {
    pub(crate) from: State,
    pub(crate) to: State,
    pub(crate) reason: Reason,
    pub(crate) cause: Option<Cause>,
    pub(crate) is_throttled: bool,
    pub(crate) at: Time,
}

#[derive(Debug, Default)]
pub(crate) struct History {
    pub(crate) transitions: Transitions,
    pub(crate) last_change: Time,
    pub(crate) unhealthy_since: Option<Time>,
    /// Why the circuit last left closed.
    pub(crate) last_trip: Option<(Reason, Option<Cause>)>,
    /// Changes that listeners have yet to hear, oldest first.
    pub(super) unannounced: VecDeque<Change>,
}

impl History {
    pub(super) fn note(&mut self, change: Change) {
        self.transitions.0[change.from as usize][change.to as usize] += 1;
        self.last_change = change.at;
        if change.from == State::Closed {
            self.unhealthy_since = Some(change.at);
            self.last_trip = Some((change.reason, change.cause));
        } else if change.to == State::Closed {
            self.unhealthy_since = None;
        }
        self.unannounced.reserve_exact(1);
        self.unannounced.push_back(change);
    }
}
