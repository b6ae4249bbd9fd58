//! Whether the fleet's circuit should change, judged by cb-core's own trip rules.

use std::time::Duration;

use cb_core::{Settings, Window};

use crate::store::{Entry, Reply, Source};

/// While a peer has had a success this recently, one process's failures are its own problem.
const RECENTLY: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Open { wait: Duration, setbacks: u32 },
    Close { setbacks: u32 },
}

/// For a closed circuit.
pub(super) fn on_evidence(reply: &Reply, settings: &Settings) -> Option<Verdict> {
    let record = &reply.record;
    let streak = Sum::of(record.streak.iter().map(Part::whole));
    let by_streak = settings.trips(streak.failures, 0, 0).is_some()
        && (streak.by == Source::Several || !has_healthy_peer(reply, &streak.by));
    if !by_streak && !by_rate(reply, settings, &streak.by) {
        return None;
    }
    let was_recovered = record.since > record.steered.max(record.born);
    Some(open(reply, settings, was_recovered && is_relapse(reply, settings)))
}

/// Whether the last recovery is still on probation or ramping up.
fn is_relapse(reply: &Reply, settings: &Settings) -> bool {
    let within = |length| reply.age(reply.record.since) < length;
    // With `probation` only a relapse leads to a ramp. The record counts relapses and failed probes
    // together, so either is taken for one.
    let has_ramped = settings.probation.is_none() || reply.record.setbacks > 0;
    settings.probation.is_some_and(within) || (has_ramped && settings.ramp_up.is_some_and(within))
}

/// For a half-open circuit. `has_recovered` says that this process closed by its own probes.
pub(super) fn on_probes(
    reply: &Reply,
    settings: &Settings,
    has_recovered: bool,
) -> Option<Verdict> {
    if reply.record.failed {
        return Some(open(reply, settings, true));
    }
    let closes = has_recovered || reply.record.passed >= settings.success_threshold;
    closes.then_some(Verdict::Close { setbacks: reply.record.setbacks })
}

fn open(reply: &Reply, settings: &Settings, is_setback: bool) -> Verdict {
    let setbacks = if is_setback { reply.record.setbacks.saturating_add(1) } else { 0 };
    let wait = settings
        .cooldown_after(setbacks, fastrand::f64())
        .max(Duration::from_millis(reply.record.hint_until.saturating_sub(reply.now)));
    Verdict::Open { wait, setbacks }
}

fn has_healthy_peer(reply: &Reply, failing: &Source) -> bool {
    let mut successes = reply.record.successes.iter();
    successes.any(|success| success.by != *failing && reply.age(success.at) < RECENTLY)
}

/// Any service has stray errors, so a second process's failure is not enough to speak for the fleet.
/// The others must be failing now, or at half the rate or more.
fn by_rate(reply: &Reply, settings: &Settings, failing_now: &Source) -> bool {
    let window = window(reply, settings);
    let all = Sum::of(window.iter().copied());
    if settings.trips(0, all.calls, all.failures).is_none() {
        return false;
    }
    let processes = window.iter().map(|part| part.by).filter(|by| matches!(by, Source::One(_)));
    let failures_of =
        |by: &Source| Sum::of(window.iter().copied().filter(|part| part.by == by)).failures;
    let Some(worst) = processes.max_by_key(|by| failures_of(by)) else { return true };
    let rest = Sum::of(window.iter().copied().filter(|part| part.by != worst));
    let at_half_the_rate = || {
        let scale = |count: u64| count.saturating_mul(settings.min_calls.into());
        settings.trips(0, scale(rest.calls), scale(rest.failures).saturating_mul(2)).is_some()
    };
    !has_healthy_peer(reply, worst)
        || (*failing_now != Source::Nobody && failing_now != worst)
        || at_half_the_rate()
}

/// As much of an entry as counts.
#[derive(Clone, Copy)]
struct Part<'a> {
    calls: u64,
    failures: u64,
    by: &'a Source,
}

impl<'a> Part<'a> {
    fn whole(entry: &'a Entry) -> Self {
        Self { calls: entry.calls, failures: entry.failures, by: &entry.by }
    }

    /// The order within an entry is lost, so some of its calls have their share of its failures.
    fn of(entry: &'a Entry, calls: u64) -> Self {
        let share = u128::from(entry.failures.min(entry.calls)) * u128::from(calls)
            / u128::from(entry.calls.max(1));
        Self { calls, failures: u64::try_from(share).unwrap_or(calls), by: &entry.by }
    }
}

#[derive(Default)]
struct Sum {
    calls: u64,
    failures: u64,
    by: Source,
}

impl Sum {
    fn of<'a>(parts: impl Iterator<Item = Part<'a>>) -> Self {
        parts.fold(Self::default(), |sum, part| Self {
            calls: sum.calls.saturating_add(part.calls),
            failures: sum.failures.saturating_add(part.failures),
            by: sum.by.and(part.by),
        })
    }
}

/// What this process's own window covers of the record's.
fn window<'a>(reply: &'a Reply, settings: &Settings) -> Vec<Part<'a>> {
    let newest_first = reply.record.window.iter().rev();
    match settings.window {
        Window::Time(span) => {
            newest_first.filter(|entry| reply.age(entry.at) < span).map(Part::whole).collect()
        }
        Window::Calls(size) => {
            let mut room = u64::from(size);
            let take = |entry: &'a Entry| {
                let calls = entry.calls.min(room);
                room -= calls;
                Part::of(entry, calls)
            };
            newest_first.map(take).collect()
        }
    }
}

#[cfg(test)]
mod tests;
