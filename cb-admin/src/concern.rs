//! What an operator should know about a breaker, and which breakers come first.

use std::cmp::Reverse;
use std::time::Duration;

use cb_core::{Condition, Mode, Sharing, Snapshot, State};
use serde::Serialize;

use crate::traffic::Recent;

/// For this long, a circuit that has closed ranks above those with nothing to report.
const RECOVERY_IS_NEWS_FOR: Duration = Duration::from_secs(600);

/// Something to report, the worst first. The page has words for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Concern {
    Outage,
    ForcedOpen,
    Throttled,
    OpenKeys,
    Bulkhead,
    RateLimit,
    Ramping,
    Failing,
    FailingKeys,
    CutOff,
    Unprotected,
    Shadow,
    ForcedClosed,
    ForcedKeys,
    Idle,
    Recovered,
}

impl Concern {
    pub(crate) fn is_about_keys(self) -> bool {
        matches!(self, Self::OpenKeys | Self::FailingKeys | Self::ForcedKeys)
    }
}

/// A snapshot, and what there is to report of it.
pub(crate) struct Assessed {
    pub(crate) snapshot: Snapshot,
    /// Only a name's traffic is sampled.
    pub(crate) recent: Option<Recent>,
    /// The worst first.
    pub(crate) concerns: Vec<Concern>,
}

impl Assessed {
    pub(crate) fn new(snapshot: Snapshot, recent: Option<Recent>) -> Self {
        let concerns = concerns(&snapshot, &recent.unwrap_or_default());
        Self { snapshot, recent, concerns }
    }

    /// Sorts the worst first. An outage keeps its place from probe to probe.
    pub(crate) fn rank(&self) -> impl Ord + use<> {
        let worst = self.concerns.first().copied();
        let streak = self.snapshot.consecutive_failures;
        let is_key = self.snapshot.key.is_some();
        // Keys have no chart, so their failures are all that sets the shaky ones apart.
        let failures = (is_key && self.snapshot.state == State::Closed)
            .then_some((streak, self.snapshot.failures));
        (worst.is_none(), worst, Reverse(failures))
    }
}

fn concerns(snapshot: &Snapshot, recent: &Recent) -> Vec<Concern> {
    let keys = &snapshot.key_counts;
    let condition = snapshot.condition();
    let is_auto = snapshot.mode == Mode::Auto;
    let enforces = !snapshot.settings.shadow;
    let is_closed = snapshot.state == State::Closed;
    let is_ramping = is_closed && snapshot.admitted_share < 1.0;
    let is_tripped = is_auto && matches!(condition, Condition::Outage | Condition::Throttled);
    // A name's places add up over its keys, so only its rejections can tell.
    let is_full = snapshot.key.is_some()
        && snapshot.settings.max_concurrent.is_some_and(|most| snapshot.in_flight >= most.into());
    let mostly_fails = snapshot.keys == 0 && recent.failures > recent.successes.max(2);
    let closed_lately = snapshot
        .last_state_change
        .is_some_and(|at| snapshot.taken_at.duration_since(at) < RECOVERY_IS_NEWS_FOR);
    let has_recovered = is_closed && snapshot.last_trip.is_some() && closed_lately;
    let is_failing = snapshot.is_failing() || (is_closed && !has_recovered && mostly_fails);
    let would_reject = recent.would_reject + keys.shadow > 0 || (!enforces && is_tripped);
    [
        (Concern::Outage, enforces && is_auto && condition == Condition::Outage),
        (Concern::ForcedOpen, snapshot.mode == Mode::ForcedOpen),
        (Concern::Throttled, enforces && condition == Condition::Throttled),
        (Concern::OpenKeys, keys.outage + keys.throttled > 0),
        (Concern::Bulkhead, recent.bulkhead > 0 || (enforces && is_full)),
        (Concern::RateLimit, recent.rate_limit > 0),
        (Concern::Ramping, enforces && is_ramping),
        (Concern::Failing, is_failing),
        (Concern::FailingKeys, keys.failing > 0),
        (Concern::CutOff, snapshot.sharing == Sharing::CutOff),
        (Concern::Unprotected, recent.unprotected > 0),
        (Concern::Shadow, would_reject),
        (Concern::ForcedClosed, snapshot.mode == Mode::ForcedClosed),
        (Concern::ForcedKeys, is_auto && keys.forced_open + keys.forced_closed > 0),
        (Concern::Idle, condition == Condition::Idle),
        (Concern::Recovered, has_recovered),
    ]
    .into_iter()
    .filter_map(|(concern, holds)| holds.then_some(concern))
    .collect()
}
