//! Puts what the fleet knows to the circuit's own rules. What is added here is only what one process
//! has no need of: telling its own trouble from the dependency's, and taking turns to probe.

use std::sync::Arc;
use std::time::Duration;

use super::history::{Calls, History, Source, sum};
use super::report::{Memory, Report, SharedCircuit, Verdict};
use crate::circuit::{
    Circuit, LEAST_WAIT_AFTER_STATED_RULE, Mode, ProbeHints, Probes, Summary, Time, calls_at_stake,
    probe_wait, real,
};
use crate::config::{Settings, Window};

/// While a peer has had a success this recently, one process's failures are its own problem.
const RECENTLY_MILLIS: u64 = 5000;

/// The longest that a process whose probe failed lets the others go first.
const MAX_YIELD_MILLIS: u64 = 2000;

/// How many of the latest calls show the fleet's traffic, and its usual share of failures.
const CALLS_TO_REMEMBER: u64 = 256;

/// What the local circuit adds. It has followed the fleet's trips and recoveries, so it knows
/// whether the last recovery is still on trial.
#[derive(Clone, Debug)]
pub(super) struct OwnView {
    settings: Arc<Settings>,
    latency: Duration,
    may_decide: bool,
    is_relapse: bool,
    ends_in_ramp: bool,
    /// What is left of the hint of its last failure.
    hint: Duration,
}

impl OwnView {
    pub(super) fn of(circuit: &Circuit, hint: Duration) -> Self {
        Self {
            settings: circuit.shared_settings(),
            latency: circuit.usual_latency().unwrap_or_default(),
            may_decide: circuit.mode() == Mode::Auto && !circuit.settings().shadow,
            is_relapse: circuit.is_relapse(),
            ends_in_ramp: circuit.ends_in_ramp(),
            hint,
        }
    }
}

impl Report {
    /// The breaker's settings.
    #[must_use]
    pub fn settings(&self) -> &Settings {
        &self.own.settings
    }

    /// Whether, by this breaker's settings, the fleet's circuit should open, reopen or close.
    #[must_use]
    pub fn judge(&self, fleet: &SharedCircuit) -> Option<Verdict> {
        if !self.own.may_decide {
            None
        } else if fleet.opens_until.is_none() {
            self.trip(fleet)
        } else if fleet.failed {
            Some(self.reopen(fleet))
        } else {
            self.has_passed(fleet).then_some(Verdict { wait: None, memory: fleet.memory })
        }
    }

    /// Closes a half-open fleet if this breaker has recovered by itself, as it may while cut off.
    #[must_use]
    pub fn recovered(&self, fleet: &SharedCircuit) -> Option<Verdict> {
        let is_healthy = !self.has_tripped && matches!(sum(&*self.calls), (1.., 0));
        let is_half_open = fleet.opens_until.is_some_and(|until| until <= fleet.now);
        (self.own.may_decide && is_healthy && is_half_open)
            .then_some(Verdict { wait: None, memory: fleet.memory })
    }

    /// Whether this breaker may add a probe to those that the fleet has in flight.
    #[must_use]
    pub fn may_probe(&self, fleet: &SharedCircuit) -> bool {
        let (settings, Some(until)) = (self.settings(), fleet.opens_until) else { return false };
        let half_the_wait = (until.saturating_sub(fleet.since) / 2).min(MAX_YIELD_MILLIS);
        let yields = if fleet.own_probe_failed_last { half_the_wait } else { 0 };
        if fleet.now < until.saturating_add(yields) || fleet.failed || self.has_passed(fleet) {
            return false;
        }
        if settings.auto_recovery {
            let wait = own_wait(&fleet.memory, fleet.now);
            return fleet.probes.iter().all(|&began| between(began, fleet.now) >= wait);
        }
        let mut probes = Probes::default();
        probes.successes = fleet.passed;
        for &began in &fleet.probes {
            probes.take(settings, time(began));
        }
        let slowest_failure = fleet.memory.slowest_failure.map(Duration::from_millis);
        let hints = ProbeHints { slowest_failure, ends_in_ramp: self.own.ends_in_ramp };
        probes.refusal(settings, hints, time(fleet.now)).is_none()
    }

    fn has_passed(&self, fleet: &SharedCircuit) -> bool {
        let settings = self.settings();
        fleet.passed >= if settings.auto_recovery { 1 } else { settings.success_threshold }
    }

    fn trip(&self, fleet: &SharedCircuit) -> Option<Verdict> {
        let settings = self.settings();
        let is_by_stated_rule = by_threshold(settings, fleet) || by_rate(settings, fleet);
        let (run, leads) = latest_run(fleet, self.own.latency);
        // A stray failure elsewhere is too likely for one to be enough.
        let is_by_majority = settings.auto_opening && leads && speaks_for_all(fleet, run, 2);
        if !is_by_stated_rule && !is_by_majority {
            return None;
        }
        let before = usual(&fleet.memory)
            .chain(fleet.history[..fleet.history.len() - run.len()].iter().copied());
        let before: Vec<_> = before.collect();
        let (usual_calls, usual_failures) = sum(&History::last(&before, CALLS_TO_REMEMBER));
        let memory = Memory {
            setbacks: if self.own.is_relapse { fleet.memory.setbacks.saturating_add(1) } else { 0 },
            outage_began: Some(run.first().map_or(fleet.now, |calls| calls.at)),
            offered: sum(run).0,
            calls_a_minute: calls_a_minute(fleet),
            slowest_failure: None,
            usual_calls,
            usual_failures,
        };
        let is_held = is_by_stated_rule && settings.auto_recovery;
        let least = if is_held { LEAST_WAIT_AFTER_STATED_RULE } else { Duration::ZERO };
        Some(self.open(fleet, memory, least.max(self.own.hint)))
    }

    fn reopen(&self, fleet: &SharedCircuit) -> Verdict {
        let memory = Memory {
            setbacks: fleet.memory.setbacks.saturating_add(1),
            outage_began: fleet.memory.outage_began.or(Some(fleet.since)),
            ..fleet.memory
        };
        self.open(fleet, memory, Duration::ZERO)
    }

    fn open(&self, fleet: &SharedCircuit, memory: Memory, least: Duration) -> Verdict {
        let wait = if self.settings().auto_recovery {
            own_wait(&memory, fleet.now)
        } else {
            self.settings().cooldown_after(memory.setbacks, fastrand::f64())
        };
        Verdict { wait: Some(wait.max(least).max(between(fleet.now, fleet.hint_until))), memory }
    }
}

impl SharedCircuit {
    /// Whether several processes have failed just now, and none has succeeded since.
    #[must_use]
    pub fn is_failing_widely(&self) -> bool {
        let streak = streak(self);
        let is_recent = |last: &Calls| self.now.saturating_sub(last.at) < RECENTLY_MILLIS;
        let are_others = |calls: &Calls| calls.by == Source::Several || calls.by != streak[0].by;
        streak.last().is_some_and(is_recent) && streak.iter().any(are_others)
    }
}

fn between(earlier: u64, later: u64) -> Duration {
    Duration::from_millis(later.saturating_sub(earlier))
}

fn time(millis: u64) -> Time {
    Time::default() + Duration::from_millis(millis)
}

/// The circuit's own wait for a probe. Rejected calls are reported late, so the traffic is taken to
/// be at least what it was before the outage.
fn own_wait(memory: &Memory, now: u64) -> Duration {
    let began = memory.outage_began.unwrap_or(now);
    let expected = memory.calls_a_minute.saturating_mul(now.saturating_sub(began)) / 60_000;
    probe_wait(between(began, now), memory.offered.max(expected))
}

fn calls_a_minute(fleet: &SharedCircuit) -> u64 {
    let rate = |calls: &[Calls]| {
        let millis = fleet.now.saturating_sub(calls.first().map_or(fleet.now, |calls| calls.at));
        // A burst says little of the traffic.
        sum(calls).0.saturating_mul(60_000) / millis.max(1000)
    };
    let recent = fleet.history.after(fleet.now.saturating_sub(RECENTLY_MILLIS));
    let latest = rate(recent).max(rate(&History::last(&fleet.history, CALLS_TO_REMEMBER)));
    // Nor does the moment between a recovery and a relapse.
    let is_brief = fleet.now.saturating_sub(fleet.since) < 1000;
    if is_brief { latest.max(fleet.memory.calls_a_minute) } else { latest }
}

fn usual(memory: &Memory) -> impl Iterator<Item = Calls> {
    let failures = memory.usual_failures.min(memory.usual_calls / 2);
    std::iter::once(Calls::new(0, memory.usual_calls, failures, Source::Several))
}

/// The latest calls among which failures lead, and whether they lead by enough to open. A call that
/// is still running has not failed.
fn latest_run(fleet: &SharedCircuit, latency: Duration) -> (&[Calls], bool) {
    let mut summary = Summary::default();
    usual(&fleet.memory).for_each(|calls| summary.add_calls(calls.count, calls.failures));
    let mut start = 0;
    for (index, calls) in fleet.history.iter().enumerate() {
        summary.add_calls(calls.count, calls.failures);
        if summary.lead() == 0 {
            start = index + 1;
        }
    }
    let lead = summary.lead().saturating_sub(fleet.running.saturating_add(fleet.unheard));
    let at_stake = calls_at_stake(real(calls_a_minute(fleet)) / 60.0, latency);
    (&fleet.history[start..], lead >= summary.lead_to_open(at_stake))
}

/// The failures that are later than every success.
fn streak(fleet: &SharedCircuit) -> &[Calls] {
    let last_success = fleet.last_successes.iter().map(|&(at, _)| at).max().unwrap_or(0);
    let ends_it = |calls: &Calls| !calls.all_failed() || calls.at < last_success;
    &fleet.history[fleet.history.iter().rposition(ends_it).map_or(0, |index| index + 1)..]
}

fn by_threshold(settings: &Settings, fleet: &SharedCircuit) -> bool {
    let streak = streak(fleet);
    settings.trips(sum(streak).1.saturating_sub(fleet.unheard), 0, 0).is_some()
        && speaks_for_all(fleet, streak, 1)
}

fn by_rate(settings: &Settings, fleet: &SharedCircuit) -> bool {
    let window = match settings.window {
        Window::Calls(size) => History::last(&fleet.history, size.into()),
        Window::Time(span) => {
            let span = u64::try_from(span.as_millis()).unwrap_or(u64::MAX);
            fleet.history.after(fleet.now.saturating_sub(span)).to_vec()
        }
    };
    let (calls, failures) = sum(&window);
    let running = if settings.min_calls_is_stated { 0 } else { fleet.running };
    let reaches_rate = |calls, failures| settings.trips(0, calls, failures).is_some();
    // Any service has stray errors, so the others must be failing now, or at half the rate or more.
    let others_are_at_half_the_rate = || {
        let worst = worst(&window);
        let (calls, failures) = sum(window.iter().filter(|calls| Some(calls.by) != worst));
        let scale = |count: u64| count.saturating_mul(settings.min_calls.into());
        reaches_rate(scale(calls), scale(failures).saturating_mul(2))
    };
    reaches_rate(calls, failures)
        && reaches_rate(calls.saturating_add(running).saturating_add(fleet.unheard), failures)
        && (speaks_for_all(fleet, &window, 1) || others_are_at_half_the_rate())
}

/// Whether the failures among `calls` are more than one process's own trouble: either none of its
/// peers is healthy, or they have had `enough` failures since the last success.
fn speaks_for_all(fleet: &SharedCircuit, calls: &[Calls], enough: u64) -> bool {
    let Some(worst) = worst(calls) else { return true };
    let is_healthy_peer =
        |&(at, by): &(u64, Source)| by != worst && fleet.now.saturating_sub(at) < RECENTLY_MILLIS;
    !fleet.last_successes.iter().any(is_healthy_peer)
        || sum(streak(fleet).iter().filter(|calls| calls.by != worst)).1 >= enough
}

/// The process with the most failures among `calls`, if any is known by name.
fn worst(calls: &[Calls]) -> Option<Source> {
    let named = calls.iter().map(|calls| calls.by).filter(|by| matches!(by, Source::One(_)));
    named.max_by_key(|&by| sum(calls.iter().filter(|calls| calls.by == by)).1)
}
