//! What passes between the call engine and a breaker.

use std::time::Duration;

use super::gate::Word;
use crate::circuit::{Admission, Member, Outcome, ProbeId, Time};

/// A flag that the gate never publishes, so that a ticket with it is always taken to the circuit.
const CHECKED: u64 = 1 << 4;

/// The circuit's permission for one attempt. It must be handed back with an [`Ending`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ticket {
    /// The [`Word`] that admitted the attempt.
    pub(super) word: Word,
    /// When it was admitted, if it is a probe or watched by `slow_call`.
    admitted: Time,
    is_probe: bool,
    is_watched: bool,
    is_rationed: bool,
}

impl Ticket {
    #[inline]
    pub(super) fn passed(word: Word) -> Self {
        Self { word, admitted: Time(0), is_probe: false, is_watched: false, is_rationed: false }
    }

    pub(super) fn checked(admission: Admission, member: Option<Member>, is_rationed: bool) -> Self {
        let admitted = admission.probe.map(|probe| probe.0).or(member.map(|member| member.started));
        Self {
            word: Word::new(admission.period, CHECKED),
            admitted: admitted.unwrap_or_default(),
            is_probe: admission.probe.is_some(),
            is_watched: member.is_some(),
            is_rationed,
        }
    }

    /// A probe is never retried.
    #[inline]
    pub(crate) fn is_probe(self) -> bool {
        self.is_probe
    }

    /// Whether the circuit lets only some attempts pass, so that calls nested in this one must be
    /// admitted as [`AttemptKind::Nested`].
    #[inline]
    pub(crate) fn is_scarce(self) -> bool {
        self.is_probe || self.is_rationed
    }

    pub(super) fn admission(self) -> Admission {
        Admission {
            period: self.word.period(),
            probe: self.is_probe.then_some(ProbeId(self.admitted)),
        }
    }

    pub(super) fn member(self) -> Option<Member> {
        self.is_watched.then_some(Member { period: self.word.period(), started: self.admitted })
    }
}

/// How an attempt stands to its call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AttemptKind {
    First,
    /// A retry or a hedge, which passes only while the circuit takes retries.
    Retry,
    /// It runs inside an attempt with a [scarce](Ticket::is_scarce) ticket, and shares its probe slot.
    /// Only an open circuit refuses it.
    Nested,
}

/// Why the circuit gave no ticket.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CircuitRefusal {
    /// The caller should come back after so long.
    Open(Duration),
    /// A probe needs the fleet's lease, which has been asked for.
    AwaitingLease,
}

/// How an admitted attempt ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    Finished(Outcome),
    /// A failure for the totals. The circuit hears of it later, if no retry follows.
    Withheld,
    /// Its caller gave up on it, after it had been waiting for its dependency for so long.
    Dropped {
        waited: Duration,
        has_timeout: bool,
    },
    /// Given up for a reason that says nothing about the dependency, as a hedge's loser is.
    Cancelled,
    /// Dropped before it started.
    Unused,
}
