//! By how much failures lead, and how much of a lead chance explains.

use crate::circuit::time::{real, whole};

const LEAST_LEAD: u64 = 5;

/// Just after an outage, another is likely, and fewer failures are believed.
const LEAST_LEAD_IN_RELAPSE: u64 = 3;

/// However many failures are usual, a majority of them must still open the circuit soon.
const MOST_USUAL_FAILURES: f64 = 0.35;

/// A run with more failures than this was an outage, and is not learned as usual.
const MOST_CHANCE_FAILURES: u64 = 64;

/// By how many calls failures must outnumber the others, where `usual_share` of calls fail anyway.
///
/// Chance gives a lead of `n` with odds of `(p / (1 - p))^n`. The more calls a needless trip would
/// refuse, the longer those odds must be.
pub(crate) fn lead_to_open(usual_share: f64, calls_at_stake: f64) -> u64 {
    lead_beyond_chance(usual_share, calls_at_stake).max(LEAST_LEAD)
}

fn lead_beyond_chance(usual_share: f64, calls_at_stake: f64) -> u64 {
    let share = usual_share.clamp(1e-9, MOST_USUAL_FAILURES);
    // The logarithm of the calls between needless trips. Where many fail anyway, those matter less.
    let certainty = (12.0 - 18.0 * share).min(10.5);
    whole((certainty + calls_at_stake.ln_1p()) / ((1.0 - share) / share).ln())
}

/// The latest calls among which failures have been in the lead throughout.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Run {
    pub(crate) calls: u64,
    pub(crate) failures: u64,
}

impl Run {
    /// Adds `calls`, of which `failures` failed. If that ends the lead, it returns the whole run and
    /// starts afresh.
    pub(crate) fn extend(&mut self, calls: u64, failures: u64) -> Option<Self> {
        self.calls += calls;
        self.failures += failures;
        (self.lead() == 0).then(|| std::mem::take(self))
    }

    /// By how many calls the failures outnumber the others.
    pub(crate) fn lead(self) -> u64 {
        (2 * self.failures).saturating_sub(self.calls)
    }
}

/// The share of failures among about the last `MEMORY` calls.
#[derive(Clone, Copy, Debug, Default)]
struct Share<const MEMORY: u16> {
    calls: f32,
    failures: f32,
}

impl<const MEMORY: u16> Share<MEMORY> {
    #[expect(clippy::cast_precision_loss, reason = "a rough figure")]
    fn add(&mut self, run: Run) {
        let kept = (f32::from(MEMORY) / self.calls).min(1.0);
        self.calls = self.calls * kept + run.calls as f32;
        self.failures = self.failures * kept + run.failures as f32;
    }

    /// With few calls to go by, it assumes that as many again would have succeeded.
    fn cautious(self) -> f64 {
        f64::from(self.failures / self.calls.max(24.0))
    }
}

/// What a sequence of calls adds up to. Only runs that have ended are learned as usual.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Summary {
    pub(super) run: Run,
    usual: Share<256>,
    /// Follows a rise in scattered errors before chance makes a run of them.
    lately: Share<24>,
    /// The failures of an overloaded dependency are not usual, however long they go on.
    is_overloaded: bool,
}

impl Summary {
    /// The same with no run under way.
    pub(super) fn restarted(self, is_overloaded: bool) -> Self {
        Self { run: Run::default(), is_overloaded, ..self }
    }

    /// Takes a failure whose call has been added already, as one that did not fail.
    pub(super) fn add_late_failure(&mut self) {
        self.usual.failures += 1.0;
    }

    /// Whether `run` leads by enough to open the circuit, and by `against` more.
    pub(super) fn condemns(
        &self,
        run: Run,
        against: u64,
        calls_at_stake: f64,
        is_relapse: bool,
    ) -> bool {
        let lead = run.lead().saturating_sub(against);
        let needed = if is_relapse { lead_beyond_chance } else { lead_to_open };
        lead >= LEAST_LEAD_IN_RELAPSE && lead >= needed(self.usual_share(), calls_at_stake)
    }

    /// The share of calls that usually fail, once a few have ended.
    pub(super) fn known_share(&self) -> Option<f64> {
        let Share { calls, failures } = self.usual;
        (f64::from(calls) >= real(LEAST_LEAD)).then(|| f64::from(failures / calls).min(1.0))
    }

    pub(crate) fn add_calls(&mut self, calls: u64, failures: u64) {
        let was_outage = self.run.lead() > 0 && self.run.failures > MOST_CHANCE_FAILURES;
        let ended = self.run.extend(calls, failures);
        if let Some(run) = ended.filter(|_| !was_outage) {
            if !self.is_overloaded {
                self.usual.add(run);
            }
            self.lately.add(run);
        }
    }

    pub(crate) fn lead(&self) -> u64 {
        self.run.lead()
    }

    pub(crate) fn lead_to_open(&self, calls_at_stake: f64) -> u64 {
        lead_to_open(self.usual_share(), calls_at_stake)
    }

    /// What would be usual, but for so many of the latest `failures`.
    pub(super) fn without(mut self, failures: u16) -> Self {
        self.usual.failures -= f32::from(failures);
        self.lately.failures -= f32::from(failures);
        self
    }

    fn usual_share(&self) -> f64 {
        self.usual.cautious().max(self.lately.cautious())
    }
}
