//! What the circuit knows of one call.

use std::time::Duration;

use super::time::{Now, Time};

/// A stretch of the circuit's life. A result counts only in the period that admitted its call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Period(pub(crate) u32);

/// A call's place in the order of starting. Numbers wrap, so only near ones can be compared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Number(pub(crate) u32);

impl Number {
    pub(crate) fn plus(self, calls: u32) -> Self {
        Self(self.0.wrapping_add(calls))
    }

    /// How many calls later than `other` this one started, or `None` if it started earlier.
    pub(super) fn after(self, other: Self) -> Option<u32> {
        Some(self.0.wrapping_sub(other.0)).filter(|&calls| calls <= u32::MAX / 2)
    }
}

/// The circuit's permission for one call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Ticket {
    pub(crate) period: Period,
    pub(crate) number: Number,
    /// When the call started, if it is timed.
    pub(crate) started: Time,
    /// How many calls this one's time stands for. Zero if it is not timed.
    pub(crate) weight: u16,
    pub(crate) role: Role,
    pub(crate) progress: Progress,
    pub(crate) is_retry: bool,
    /// Whether `slow_call` is watching it.
    pub(crate) is_watched: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Ordinary,
    /// It passed while only some calls do.
    Rationed,
    Probe,
}

/// How much of a call the circuit has already seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Progress {
    Running,
    /// It has answered with a stream, whose ending is still to come.
    Streaming,
    /// It ended as no evidence, and has since turned out to be a failure.
    Ended,
}

impl Ticket {
    /// A call that started without the circuit's knowledge, with a number reserved for it.
    #[inline]
    pub(crate) fn untimed(period: Period, number: Number, is_retry: bool) -> Self {
        Self {
            period,
            number,
            started: Time(0),
            weight: 0,
            role: Role::Ordinary,
            progress: Progress::Running,
            is_retry,
            is_watched: false,
        }
    }

    /// The same call, for a failure that comes to light after its ending was recorded.
    pub(crate) fn in_hindsight(self) -> Self {
        Self { progress: Progress::Ended, ..Self::untimed(self.period, self.number, false) }
    }

    /// A probe is never retried.
    #[inline]
    pub(crate) fn is_probe(self) -> bool {
        self.role == Role::Probe
    }

    /// Whether only some calls pass, so that calls nested in this one must share its permission.
    #[inline]
    pub(crate) fn is_scarce(self) -> bool {
        self.role != Role::Ordinary
    }

    /// How long the call has been waiting for its answer, if it is timed.
    #[inline]
    pub(crate) fn age(self, now: &impl Now) -> Option<Duration> {
        (self.weight > 0 && self.progress == Progress::Running)
            .then(|| now.get().since(self.started))
    }
}
