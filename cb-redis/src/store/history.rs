//! How the calls of a closed period are stored.
//!
//! The script appends each report as it comes, as text that it does not read. Now and then a process
//! folds the reports into the history. Neither step depends on anyone's settings.

use cb_core::fleet::{Calls, History, Report, Source};
use serde::{Deserialize, Serialize};

use super::ProcessId;

/// The script keeps only so many of the latest reports: enough for their failures to outweigh the
/// answers that a large fleet waits for.
const MAX_REPORTS: usize = 64;

/// Two clocks' readings are cut to whole milliseconds, so a call can seem this much older than it is.
const ROUNDING: u64 = 2;

const FOLD_EVERY: usize = 8;
const MAX_GROUPS: usize = 48;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct StoredHistory {
    /// A list of [`Group`]s, as JSON.
    history: String,
    /// How often that has been replaced.
    folds: u64,
    /// Each is the time when it came, a space, and a [`StoredReport`] as JSON.
    reports: Vec<String>,
    /// What release 0.1 adds up instead: the failures in a row, and with a rate rule all calls.
    streak: Vec<Entry>,
    window: Vec<Entry>,
}

/// The time, the calls, their failures, whose those were, and whether that process opened alone.
type Group = (u64, u64, u64, Option<u64>, bool);

/// The sender, a number that tells its reports apart, whether it has opened alone, and for each
/// group of calls its age, size and failures.
type StoredReport = (u64, u32, bool, Vec<(u64, u64, u64)>);

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Entry {
    at: u64,
    calls: u64,
    failures: u64,
    /// Who had the failures, or the success. `*` for several.
    by: String,
    alone: bool,
}

impl Entry {
    fn source(&self) -> Source {
        self.by.parse().map_or(Source::Several, |ProcessId(id)| Source::One(id))
    }

    pub(super) fn success(&self) -> (u64, Source) {
        (self.at, self.source())
    }
}

/// Replaces the reports up to `last` by a new history, unless another fold has come first.
#[derive(Debug, Serialize)]
pub(crate) struct Fold {
    period: String,
    folds: u64,
    last: String,
    history: String,
}

/// `None` if there is nothing to add to the history.
pub(crate) fn report_text(me: ProcessId, report: &Report) -> Option<String> {
    let group = |calls: &Calls| (report.now.saturating_sub(calls.at), calls.count, calls.failures);
    let groups: Vec<_> = report.calls.iter().map(group).collect();
    (!groups.is_empty()).then(|| {
        let stored: StoredReport = (me.0, fastrand::u32(..), report.has_tripped, groups);
        serde_json::json!(stored).to_string()
    })
}

impl StoredHistory {
    /// Every call since `since`, from processes of any release.
    pub(super) fn all(&self, since: u64, last_successes: &[(u64, Source)]) -> History {
        let mut history = self.folded(since, last_successes);
        for entry in if self.window.is_empty() { &self.streak } else { &self.window } {
            let calls = Calls::new(entry.at, entry.calls, entry.failures, entry.source());
            history.add(Calls { alone: entry.alone, ..calls });
        }
        history.excuse_loners(last_successes);
        history
    }

    /// Text that can't be read is passed over: the next fold drops it.
    fn folded(&self, since: u64, last_successes: &[(u64, Source)]) -> History {
        let mut history = History::default();
        let groups: Vec<Group> = serde_json::from_str(&self.history).unwrap_or_default();
        for (at, count, failures, by, alone) in groups {
            let by = by.map_or(Source::Several, Source::One);
            history.add(Calls { alone, ..Calls::new(at, count, failures, by) });
        }
        let parse = |line: &String| {
            let (came, report) = line.split_once(' ')?;
            Some((came.parse::<u64>().ok()?, serde_json::from_str::<StoredReport>(report).ok()?))
        };
        for (came, (sender, _, has_tripped, groups)) in self.reports.iter().filter_map(parse) {
            for (age, count, failures) in groups {
                let at = came.saturating_sub(age);
                if at.saturating_add(ROUNDING) >= since {
                    history.add(Calls::new(at, count, failures, Source::One(sender)));
                }
            }
            if has_tripped {
                history.mark_alone(Source::One(sender));
            }
        }
        history.excuse_loners(last_successes);
        history
    }

    /// One process is enough for a fold, and chance picks others in case that one dies.
    pub(super) fn fold(
        &self,
        period: &str,
        since: u64,
        last_successes: &[(u64, Source)],
        now: u64,
    ) -> Option<Fold> {
        let count = self.reports.len();
        let is_own_job = count.is_multiple_of(FOLD_EVERY) && count < MAX_REPORTS;
        if count < FOLD_EVERY || !(is_own_job || fastrand::usize(..FOLD_EVERY) == 0) {
            return None;
        }
        let mut history = self.folded(since, last_successes);
        history.shrink(MAX_GROUPS, now);
        let group = |calls: &Calls| -> Group {
            let by = if let Source::One(id) = calls.by { Some(id) } else { None };
            (calls.at, calls.count, calls.failures, by, calls.alone)
        };
        let history = serde_json::json!(history.iter().map(group).collect::<Vec<_>>()).to_string();
        let (period, last) = (period.to_owned(), self.reports.last()?.clone());
        Some(Fold { period, folds: self.folds, last, history })
    }
}
