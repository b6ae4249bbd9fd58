//! What passes between the call driver and the shell.
//!
//! A [`Ticket`] and an [`Answer`] are two plain words each. They then travel in registers; as
//! enums they would be copied through memory, at ten times the cost of the rest of a healthy call.

use std::num::NonZeroU64;
use std::time::Duration;

use super::gate::{BULKHEAD, Word};
use crate::Outcome;
use crate::circuit::{Admission, Member, ProbeId, Time, nanos};

/// Flags that the gate never publishes, so that a ticket with one is always taken to the circuit.
const CHECKED: u64 = 1 << 4;
const PROBE: u64 = 1 << 5;
const MEMBER: u64 = 1 << 6;
const NESTED: u64 = 1 << 7;
const RATIONED: u64 = 1 << 8;

/// Leave for one attempt. It must be handed back with a [`Report`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ticket {
    /// The [`Word`] that admitted the call, with the flags above.
    bits: NonZeroU64,
    /// When it was admitted, if it is a probe or watched by `slow_call`.
    admitted: Time,
}

impl Ticket {
    #[inline]
    pub(super) fn passed(word: Word) -> Self {
        // A passing word has its lowest bit set already.
        Self { bits: NonZeroU64::MIN | word.0, admitted: Time(0) }
    }

    /// Whether the call holds a place in the bulkhead.
    #[inline]
    pub(super) fn has_place(self) -> bool {
        self.has(BULKHEAD)
    }

    #[inline]
    pub(crate) fn is_probe(self) -> bool {
        self.has(PROBE)
    }

    /// Whether calls nested in this one must share its permit.
    #[inline]
    pub(super) fn is_exclusive(self) -> bool {
        self.has(BULKHEAD | PROBE | RATIONED)
    }

    /// Whether the call runs under an outer call's permit, and so records nothing.
    #[inline]
    pub(crate) fn is_nested(self) -> bool {
        self.has(NESTED)
    }

    #[inline]
    pub(super) fn word(self) -> Word {
        Word(self.bits.get())
    }

    pub(super) fn admission(self) -> Admission {
        Admission {
            period: self.word().period(),
            probe: self.is_probe().then_some(ProbeId(self.admitted)),
        }
    }

    pub(super) fn member(self) -> Option<Member> {
        self.has(MEMBER).then_some(Member { period: self.word().period(), started: self.admitted })
    }

    #[inline]
    fn has(self, flags: u64) -> bool {
        self.bits.get() & flags != 0
    }
}

/// Why a call has no ticket.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Denial {
    /// A rejection by the circuit, already counted. The time is its hint.
    Open = 1,
    /// A rejection by the bulkhead, already counted. The time is its hint.
    Saturated = 2,
    /// The bulkhead is full, and the call may queue for so long. Nothing is counted yet.
    Full = 3,
    /// A probe needs the fleet's lease, and may wait so long for it. Nothing is counted yet.
    Lease = 4,
}

/// A [`Ticket`], or a [`Denial`] and a time in nanoseconds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Answer(u64, u64);

impl Answer {
    pub(super) const NESTED: Self = Self(NESTED, 0);

    /// Admitted by the gate alone, with a place if `word` has a bulkhead.
    #[inline]
    pub(super) fn passed(word: Word) -> Self {
        Self(word.0, 0)
    }

    /// Admitted by the circuit.
    pub(super) fn checked(admission: Admission, member: Option<Member>) -> Self {
        let admitted = admission.probe.map(|probe| probe.0).or(member.map(|member| member.started));
        Self(Word::new(admission.period, CHECKED).0, admitted.unwrap_or_default().0)
            .with(PROBE, admission.probe.is_some())
            .with(MEMBER, member.is_some())
    }

    pub(super) fn with_place(self, has_place: bool) -> Self {
        self.with(BULKHEAD, has_place)
    }

    /// Marks a call that won its share during ramp-up.
    pub(super) fn rationed(self, is_rationed: bool) -> Self {
        self.with(RATIONED, is_rationed)
    }

    fn with(self, flag: u64, is_set: bool) -> Self {
        Self(self.0 | if is_set { flag } else { 0 }, self.1)
    }

    #[inline]
    pub(super) fn denied(denial: Denial, time: Duration) -> Self {
        Self::denied_for(denial, nanos(time))
    }

    #[inline]
    pub(super) fn denied_for(denial: Denial, nanos: u64) -> Self {
        Self(denial as u64, nanos)
    }

    #[inline]
    pub(crate) fn ticket(self) -> Option<Ticket> {
        let bits = NonZeroU64::new(self.0).filter(|bits| bits.get() >= CHECKED)?;
        Some(Ticket { bits, admitted: Time(self.1) })
    }

    #[inline]
    pub(crate) fn is(self, denial: Denial) -> bool {
        self.0 == denial as u64
    }

    #[inline]
    pub(crate) fn says_wait(self) -> bool {
        self.is(Denial::Full) || self.is(Denial::Lease)
    }

    /// A denial's time, in nanoseconds.
    #[inline]
    pub(crate) fn nanos(self) -> u64 {
        self.1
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
