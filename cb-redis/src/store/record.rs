//! What Redis holds for one breaker: format version 1. Its times are milliseconds on Redis's clock.

use std::collections::HashMap;
use std::time::Duration;

use cb_core::Mode;
use cb_core::fleet::{Command, Memory, SharedCircuit, Source};
use serde::{Deserialize, Deserializer, Serialize, de};

use super::history::{Entry, Fold, StoredHistory};
use super::{ProcessId, Script, Unreadable};
use crate::commands::Stamped;

pub(crate) static RECORD_SCRIPT: Script = Script::new(include_str!("record.lua"));

/// Fields that this version doesn't know are passed over, and those that only the script reads too.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Record {
    /// A token for each period. Empty until the first transition.
    pub(crate) period: String,
    /// When the period began. It only goes up, unless Redis loses data.
    pub(crate) since: u64,
    /// When the record was made, or made afresh by a command to its name.
    pub(crate) born: u64,
    /// When the cooldown ends, unless the circuit is closed.
    pub(crate) opens_until: Option<u64>,
    /// When the process that has just been answered may next make a routine request.
    turn: u64,

    /// The mode of an operator's last command to this very breaker. Release 0.1 gives and reads
    /// commands only here, so they are copied both ways between this and the name's list.
    #[serde(deserialize_with = "mode")]
    mode: Option<Mode>,
    /// When that was given.
    steered: u64,
    /// Whether that was a reset.
    was_reset: bool,

    /// The calls of this period, if it is a closed one.
    #[serde(flatten)]
    pub(crate) calls: StoredHistory,
    /// The latest success of each of the two processes that had one last.
    successes: Vec<Entry>,
    /// When the peers were last asked for fresh reports.
    pub(crate) asked: u64,
    /// How many processes have answered, or asked, in this period.
    pub(crate) answers: u64,
    /// The calls in flight, by the answers so far to the last question and to the one before.
    running: u64,
    were_running: u64,

    /// Failed recoveries in a row.
    setbacks: u32,
    /// The rest of what outlasts a period, as JSON.
    #[serde(deserialize_with = "memory")]
    memory: Memory,
    /// The latest time that a hint among the current failures asks for.
    hint_until: u64,
    /// When each probe's lease ends, and when it began.
    leases: HashMap<String, u64>,
    began: HashMap<String, u64>,
    /// The probes of this period that succeeded.
    passed: u32,
    /// Whether one failed, how long that took, and whose was the last that did.
    failed: bool,
    failed_after: Option<u64>,
    last_to_fail: Option<String>,
    /// The calls that were made or rejected in this period, if it is an open one.
    offered: u64,
}

fn mode<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Mode>, D::Error> {
    let name = String::deserialize(deserializer)?;
    let mode = Mode::ALL.into_iter().find(|mode| mode.as_str() == name);
    mode.map(Some).ok_or_else(|| de::Error::custom("unknown mode"))
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Memory")]
struct MemoryFields {
    #[serde(skip)]
    setbacks: u32,
    outage_began: Option<u64>,
    offered: u64,
    calls_a_minute: u64,
    slowest_failure: Option<u64>,
    usual_calls: u64,
    usual_failures: u64,
}

#[derive(Serialize, Deserialize)]
struct StoredMemory(#[serde(with = "MemoryFields")] Memory);

fn memory<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Memory, D::Error> {
    let stored = serde_json::from_str(&String::deserialize(deserializer)?);
    stored.map(|StoredMemory(memory)| memory).map_err(de::Error::custom)
}

pub(super) fn memory_text(memory: Memory) -> String {
    serde_json::json!(StoredMemory(memory)).to_string()
}

impl Record {
    pub(crate) fn parse(json: &[u8]) -> Result<Self, Unreadable> {
        serde_json::from_slice(json).map_err(|_| Unreadable::Corrupt)
    }

    pub(crate) fn command(&self) -> Option<Stamped> {
        let command = if self.was_reset { Command::Reset } else { Command::SetMode(self.mode?) };
        self.mode.map(|_| Stamped::new(self.steered, command))
    }

    /// Whether it has yet to hear of `command`, which may then end its period.
    pub(crate) fn is_behind(&self, command: Stamped) -> bool {
        command.at > self.since.max(self.steered).max(self.born)
    }

    pub(crate) fn memory(&self) -> Memory {
        Memory {
            setbacks: self.setbacks,
            offered: self.memory.offered.saturating_add(self.offered),
            slowest_failure: self.memory.slowest_failure.max(self.failed_after),
            ..self.memory
        }
    }

    fn last_successes(&self) -> Vec<(u64, Source)> {
        self.successes.iter().map(Entry::success).collect()
    }

    /// The fold that the process whose report came last should send, if any.
    pub(crate) fn fold(&self, now: u64) -> Option<Fold> {
        self.calls.fold(&self.period, self.since, &self.last_successes(), now)
    }

    /// The circuit as the process `me` sees it at `now`.
    pub(crate) fn circuit(&self, me: ProcessId, now: u64) -> SharedCircuit {
        let last_successes = self.last_successes();
        let began = |lease| self.began.get(lease).copied().or(self.opens_until);
        SharedCircuit {
            now,
            since: self.since,
            opens_until: self.opens_until,
            history: self.calls.all(self.since, &last_successes),
            last_successes,
            running: self.running.max(self.were_running),
            unheard: 0,
            hint_until: self.hint_until,
            probes: self.leases.keys().filter_map(began).collect(),
            passed: self.passed,
            failed: self.failed,
            own_probe_failed_last: self.last_to_fail == Some(me.to_string()),
            memory: self.memory(),
        }
    }
}

/// A record, and when Redis held it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Reading {
    pub(crate) record: Record,
    pub(crate) now: u64,
}

impl Reading {
    /// The time left open, which is zero while half-open. `None` while closed.
    pub(crate) fn time_left(&self) -> Option<Duration> {
        self.record.opens_until.map(|until| self.until(until))
    }

    /// The wait for this process's next turn.
    pub(crate) fn queue(&self) -> Duration {
        self.until(self.record.turn)
    }

    fn until(&self, time: u64) -> Duration {
        Duration::from_millis(time.saturating_sub(self.now))
    }
}

/// The script's answer.
#[derive(Debug)]
pub(crate) struct Reply {
    /// The record after the request.
    pub(crate) reading: Reading,
    /// Whether the lease that was asked for is granted.
    pub(crate) granted: bool,
    /// The settings of the process that wrote before, if any did.
    pub(crate) last_settings: String,
    /// Whether the key held something corrupt, so that the record started afresh.
    pub(crate) was_corrupt: bool,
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
                reading: Reading { record: Record::parse(&record)?, now },
                granted,
                last_settings: String::from_utf8_lossy(&settings).into_owned(),
                was_corrupt: status == "corrupt",
            }),
        }
    }
}

#[cfg(test)]
mod tests;
