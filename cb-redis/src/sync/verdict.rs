//! Whether the fleet's circuit should change, judged by cb-core's own trip rules.

use std::time::Duration;

use cb_core::{Settings, Window};

use crate::store::{Reply, Source};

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
    let (streak, streak_by) =
        record.streak.iter().fold((0_u64, Source::Nobody), |(sum, by), entry| {
            (sum.saturating_add(entry.failures), by.and(&entry.by))
        });
    let (calls, failures, window_by) = window(reply, settings);
    let trips = |reason: Option<_>, by: &Source| reason.is_some() && speaks_for_fleet(reply, by);
    if !trips(settings.trips(streak, 0, 0), &streak_by)
        && !trips(settings.trips(0, calls, failures), &window_by)
    {
        return None;
    }
    let was_recovered = !record.period.is_empty() && record.steered != record.since;
    let is_ramping =
        was_recovered && settings.ramp_up.is_some_and(|length| reply.age(record.since) < length);
    Some(open(reply, settings, is_ramping))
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
        .max(Duration::from_millis(reply.record.hint));
    Verdict::Open { wait, setbacks }
}

fn speaks_for_fleet(reply: &Reply, failing: &Source) -> bool {
    let mut successes = reply.record.successes.iter();
    *failing == Source::Several
        || !successes.any(|success| success.by != *failing && reply.age(success.at) < RECENTLY)
}

/// The window's calls and failures, and whose those are.
fn window(reply: &Reply, settings: &Settings) -> (u64, u64, Source) {
    let (mut calls, mut failures, mut by) = (0_u64, 0_u64, Source::Nobody);
    for entry in reply.record.window.iter().rev() {
        let taken = match settings.window {
            Window::Calls(size) => entry.calls.min(u64::from(size) - calls),
            Window::Time(span) if reply.age(entry.at) < span => entry.calls,
            Window::Time(_) => 0,
        };
        // The order within an entry is lost, so a part of one has its share of the failures.
        let share = u128::from(entry.failures.min(entry.calls)) * u128::from(taken)
            / u128::from(entry.calls.max(1));
        if share > 0 {
            by = by.and(&entry.by);
        }
        calls = calls.saturating_add(taken);
        failures = failures.saturating_add(u64::try_from(share).unwrap_or(taken));
    }
    (calls, failures, by)
}

#[cfg(test)]
mod tests;
