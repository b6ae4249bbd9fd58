//! What passes between the call driver and the shell.

use std::time::Duration;

use super::gate::Word;
use crate::circuit::{Admission, Member, Period};
use crate::{ErrorKind, Outcome};

/// Leave for one attempt. It must be handed back with a [`Report`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ticket {
    pub(super) admission: Admission,
    /// The word that admitted the call, if the circuit was not asked.
    pub(super) word: Word,
    pub(super) member: Option<Member>,
    /// Whether the call holds a place in the bulkhead.
    pub(super) place: bool,
}

impl Ticket {
    /// For a call that runs under an outer call's permit, and records nothing.
    pub(super) const NESTED: Self =
        Self::checked(Admission { period: Period(0), probe: None }, None);

    #[inline]
    pub(super) fn passed(word: Word) -> Self {
        Self {
            admission: Admission { period: word.period(), probe: None },
            word,
            member: None,
            place: false,
        }
    }

    pub(super) const fn checked(admission: Admission, member: Option<Member>) -> Self {
        Self { admission, word: Word::NONE, member, place: false }
    }

    #[inline]
    pub(crate) fn is_probe(&self) -> bool {
        self.admission.probe.is_some()
    }

    pub(crate) fn is_nested(&self) -> bool {
        self.admission.period == Self::NESTED.admission.period
    }
}

/// How an admitted attempt ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Report {
    Finished(Outcome),
    /// A failure for the totals. The circuit hears of it later, if no retry follows.
    Withheld,
    /// Dropped after a short wait.
    Cancelled,
    /// Dropped after a long wait.
    Hung,
    /// Dropped before it started.
    Unused,
}

/// Whether a call is a first attempt or a retry, which passes only a closed circuit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Entrant {
    First,
    Retry,
}

/// A rejection, already counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Refusal {
    pub(crate) kind: ErrorKind,
    pub(crate) retry_after: Duration,
}

/// Why a call has no ticket.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Denial {
    Refused(Refusal),
    /// The bulkhead is full, and the call may queue for this long. Nothing is counted yet.
    Full(Duration),
}
