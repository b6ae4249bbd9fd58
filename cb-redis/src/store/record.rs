//! What Redis holds for one breaker: format version 1. Its times are milliseconds on Redis's clock.

use std::time::Duration;

use cb_core::Mode;
use serde::{Deserialize, Deserializer, de};

/// Fields that this version doesn't know are passed over, and those that only the script reads too.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Record {
    /// A random token for each period. Empty until the first transition.
    pub(crate) period: String,
    /// When the period began. It only goes up, unless Redis loses data.
    pub(crate) since: u64,
    /// When the record was made, or made afresh by a command to its name.
    pub(crate) born: u64,
    /// When the cooldown ends, unless the circuit is closed.
    pub(crate) opens_until: Option<u64>,
    /// Failed recoveries in a row.
    pub(crate) setbacks: u32,
    /// The mode of an operator's last command to this very breaker.
    #[serde(deserialize_with = "mode")]
    pub(crate) mode: Option<Mode>,
    /// When that was given. It only goes up, unless Redis loses data.
    pub(crate) steered: u64,
    /// Whether that was a reset.
    pub(crate) was_reset: bool,
    /// The latest success of each of the two processes that had one last.
    pub(crate) successes: Vec<Entry>,
    /// Failures later than the last success, oldest first.
    pub(crate) streak: Vec<Entry>,
    /// The calls of the window, oldest first.
    pub(crate) window: Vec<Entry>,
    /// The latest time that a hint among the current failures asks for.
    pub(crate) hint_until: u64,
    /// The probes of this period that succeeded.
    pub(crate) passed: u32,
    /// Whether one failed.
    pub(crate) failed: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Entry {
    pub(crate) at: u64,
    pub(crate) calls: u64,
    pub(crate) failures: u64,
    /// Who had the failures, or in `successes` the success.
    pub(crate) by: Source,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "String")]
pub(crate) enum Source {
    #[default]
    Nobody,
    One(String),
    Several,
}

impl From<String> for Source {
    fn from(by: String) -> Self {
        if by == "*" { Self::Several } else { Self::One(by) }
    }
}

impl Source {
    pub(crate) fn and(self, other: &Self) -> Self {
        match (self, other) {
            (Self::Nobody, other) => other.clone(),
            (own, other) if own == *other || *other == Self::Nobody => own,
            _ => Self::Several,
        }
    }
}

fn mode<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Mode>, D::Error> {
    let name = String::deserialize(deserializer)?;
    let mode = Mode::ALL.into_iter().find(|mode| mode.as_str() == name);
    mode.map(Some).ok_or_else(|| de::Error::custom("unknown mode"))
}

/// The script's answer.
#[derive(Clone, Debug, Default)]
pub(crate) struct Reply {
    /// The record after the request.
    pub(crate) record: Record,
    pub(crate) now: u64,
    /// Whether the lease that was asked for is granted.
    pub(crate) granted: bool,
    /// The settings of the process that wrote before, if any did.
    pub(crate) peer_settings: String,
    /// Whether the key held something corrupt, so that the record started afresh.
    pub(crate) was_corrupt: bool,
}

/// Why a key gives no record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Unreadable {
    #[error("it was written by a newer version")]
    Newer,
    #[error("it is not a string")]
    WrongType,
    #[error("it is corrupt")]
    Corrupt,
}

/// The script's status, Redis's time, the record, the last writer's settings and the lease.
pub(crate) type RawReply = (String, u64, Vec<u8>, Vec<u8>, bool);

impl Reply {
    pub(crate) fn parse(
        (status, now, record, settings, granted): RawReply,
    ) -> Result<Self, Unreadable> {
        match status.as_str() {
            "newer" => Err(Unreadable::Newer),
            "wrong_type" => Err(Unreadable::WrongType),
            _ => Ok(Self {
                record: serde_json::from_slice(&record).map_err(|_| Unreadable::Corrupt)?,
                now,
                granted,
                peer_settings: String::from_utf8_lossy(&settings).into_owned(),
                was_corrupt: status == "corrupt",
            }),
        }
    }

    /// The time left open, which is zero while half-open. `None` while closed.
    pub(crate) fn time_left(&self) -> Option<Duration> {
        self.record.opens_until.map(|until| Duration::from_millis(until.saturating_sub(self.now)))
    }

    /// The time since `at`.
    pub(crate) fn age(&self, at: u64) -> Duration {
        Duration::from_millis(self.now.saturating_sub(at))
    }
}
