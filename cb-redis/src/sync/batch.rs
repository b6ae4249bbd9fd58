//! Evidence that has been taken from a breaker and not yet sent.

use std::time::Duration;

use cb_core::Outcome;
use cb_core::fleet::Report;
use tokio::time::Instant;

use crate::store::{ProbeResult, Request, Run, Streak, millis};

#[derive(Debug)]
struct Timed {
    at: Instant,
    calls: u64,
    failures: u64,
}

#[derive(Debug, Default)]
pub(super) struct Batch {
    /// Oldest first.
    runs: Vec<Timed>,
    last_success: Option<Instant>,
    /// Failures since that success, and the time of the last.
    streak: Option<(u64, Instant)>,
    hint: Option<Duration>,
    probes: Vec<(u64, Outcome)>,
}

impl Batch {
    pub(super) fn add(&mut self, report: &Report) {
        let (evidence, now) = (&report.evidence, Instant::now());
        let ago = |age| now.checked_sub(age).unwrap_or(now);
        let (succeeded, failed) = (ago(report.since_success), ago(report.since_failure));
        if evidence.successes > 0 {
            let mixed_in = evidence.failures - evidence.streak;
            self.push(succeeded, evidence.successes + mixed_in, mixed_in);
            self.last_success = Some(succeeded);
            self.streak = None;
        }
        if evidence.streak > 0 {
            self.push(failed, evidence.streak, evidence.streak);
            self.streak =
                Some((self.streak.map_or(0, |(failures, _)| failures) + evidence.streak, failed));
            self.hint = evidence.hint;
        }
        self.probes.extend(&evidence.probes);
    }

    fn push(&mut self, at: Instant, calls: u64, failures: u64) {
        match self.runs.last_mut() {
            Some(last) if last.failures == 0 && failures == 0 => {
                *last = Timed { at, calls: last.calls + calls, failures }
            }
            _ => self.runs.push(Timed { at, calls, failures }),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.runs.is_empty() && self.probes.is_empty()
    }

    /// Moves the evidence into `request`. It is sent at most once, whatever becomes of that.
    pub(super) fn drain_into(&mut self, request: &mut Request) {
        let Self { runs, last_success, streak, hint, probes } = std::mem::take(self);
        let now = Instant::now();
        let age = |at| millis(now.duration_since(at));
        let run = |Timed { at, calls, failures }| Run { age: age(at), calls, failures };
        request.runs = runs.into_iter().map(run).collect();
        request.success_age = last_success.map(age);
        request.streak = streak.map(|(failures, at)| Streak { age: age(at), failures });
        request.hint = hint.map_or(0, millis);
        let result = |(lease, outcome): (u64, Outcome)| ProbeResult {
            lease,
            passed: outcome == Outcome::Success,
            failed: outcome.is_failure(),
            hint: outcome.hint().map_or(0, millis),
        };
        request.probes = probes.into_iter().map(result).collect();
    }
}
