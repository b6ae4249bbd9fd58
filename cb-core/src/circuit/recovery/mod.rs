//! The rules that bring traffic back after a trip.
//!
//! Stated options are followed by `stated` and the rules that it holds. Without any, an
//! `outage` paces the probes, and a `throttle` finds how much an overloaded dependency can take.

mod limit;
mod outage;
mod pace;
mod probation;
mod probes;
mod ramp;
mod stated;
mod symptoms;
mod throttle;

use std::time::Duration;

pub(super) use limit::Limit;
pub(super) use outage::Outage;
pub(crate) use outage::probe_wait;
pub(crate) use probes::{ProbeHints, ProbeId, Probes};
pub(super) use ramp::Ramp;
pub(super) use stated::StatedRecovery;
pub(super) use symptoms::Symptoms;
pub(super) use throttle::Throttle;

/// The least wait for a probe, and what a call is told to wait while only some calls pass.
pub(super) const SHORTEST_WAIT: Duration = Duration::from_millis(100);

const LONGEST_WAIT: Duration = Duration::from_secs(30);

/// What was known of a dependency is no longer believed after this long with no call.
const STALE_AFTER: Duration = Duration::from_secs(120);
