use std::collections::VecDeque;
use std::ops::AddAssign;

use super::time::Time;
use super::{Reason, State};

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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Change {
    pub(crate) from: State,
    pub(crate) to: State,
    pub(crate) reason: Reason,
    pub(crate) at: Time,
}

/// What a circuit remembers of its changes of state.
#[derive(Debug, Default)]
pub(crate) struct History {
    pub(crate) transitions: Transitions,
    pub(crate) last_change: Option<Time>,
    pub(crate) unhealthy_since: Option<Time>,
    pub(crate) last_trip: Option<Reason>,
    /// Changes that listeners have yet to hear, oldest first.
    pub(crate) unannounced: VecDeque<Change>,
}

impl History {
    pub(super) fn note(&mut self, change: Change) {
        self.transitions.0[change.from as usize][change.to as usize] += 1;
        self.last_change = Some(change.at);
        if change.from == State::Closed {
            self.unhealthy_since = Some(change.at);
            self.last_trip = Some(change.reason);
        } else if change.to == State::Closed {
            self.unhealthy_since = None;
        }
        self.unannounced.push_back(change);
    }
}
