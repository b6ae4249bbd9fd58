//! The rules that judge a dependency while calls pass.

mod drops;
mod lead;
mod majority;
mod slow_calls;
mod slowdown;
mod stated;
mod strain;
mod window;

use std::time::Duration;

pub(super) use drops::Drops;
pub(crate) use lead::{Run, Summary};
use majority::Majority;
pub(crate) use slow_calls::{SlowCalls, Timeliness};
use slowdown::InFlight;
pub(super) use slowdown::Slowdown;
use stated::StatedRules;
use strain::Strain;
use window::Counts;

use super::history::Cause;
use super::state::Outcome;
use super::ticket::{Number, Progress, Ticket};
use super::time::{Now, Time, real, whole};
use super::usual::Usual;
use crate::config::Settings;

/// Calls that start within this time of each other, or a 16th of the usual time, start together.
const TOGETHER: Duration = Duration::from_millis(5);

/// A busy circuit can afford to be surer. It waits for this many seconds' worth of further failures,
/// up to so many.
const BUSY_WAIT: f64 = 0.05;
const MOST_BUSY_MARGIN: u64 = 15;

/// The trip rules, and what they know of the calls.
#[derive(Debug)]
pub(super) struct Judge {
    pub(super) stated: StatedRules,
    pub(super) majority: Majority,
    pub(super) in_flight: InFlight,
    /// Made when first needed, to keep a healthy key small.
    pub(super) drops: Option<Box<Drops>>,
    strain: Option<Box<Strain>>,
}

impl Judge {
    pub(super) fn new(settings: &Settings, now: &impl Now) -> Self {
        Self {
            stated: StatedRules::new(settings, now),
            majority: Majority::new(),
            in_flight: InFlight::default(),
            drops: None,
            strain: None,
        }
    }

    /// Forgets the outcomes so far, but not what is usual.
    pub(super) fn forget(&mut self, settings: &Settings, is_overloaded: bool, now: &impl Now) {
        self.stated = StatedRules::new(settings, now);
        self.majority.restart(is_overloaded);
        self.answered();
    }

    /// The calls that are in flight no longer count.
    pub(super) fn new_period(&mut self, now: Time) {
        self.majority.restart(false);
        if let Some(strain) = &mut self.strain {
            strain.forget();
        }
        self.in_flight = InFlight::default();
        self.in_flight.mark(now);
    }

    /// Starts a timed call, and reserves `weight` numbers from its own on.
    pub(super) fn start(&mut self, weight: u16, usual: &Usual, now: Time) -> Number {
        self.in_flight.started += 1;
        let together = TOGETHER.max(usual.latency().unwrap_or_default() / 16);
        self.majority.start(weight, now, now + together)
    }

    #[inline]
    pub(super) fn end(&mut self, call: Ticket, outcome: Outcome, outlived_failures: bool) {
        self.in_flight.ended += u64::from(call.progress == Progress::Running);
        self.majority.end(call, outcome, self.in_flight.count() == 0, outlived_failures);
    }

    #[inline]
    pub(super) fn end_untimed(&mut self, successes: u64) {
        self.in_flight.ended += successes;
        self.majority.add_successes();
        self.answered();
    }

    #[inline]
    pub(super) fn answered(&mut self) {
        if let Some(drops) = &mut self.drops {
            drops.answered();
        }
    }

    /// A slowdown, if one has begun and is for the circuit to judge.
    pub(super) fn slowdown(
        &mut self,
        settings: &Settings,
        usual: &Usual,
        now: Time,
    ) -> Option<Slowdown> {
        let slowdown = Slowdown::find(&mut self.in_flight, usual, now);
        slowdown.filter(|_| settings.auto_opening && settings.slow_call.is_none())
    }

    /// Takes a failure. Returns the share of calls that are failing, if it is time to see whether sending less cures that.
    pub(super) fn strain(&mut self) -> Option<f64> {
        self.strain
            .get_or_insert_default()
            .add_failure(self.in_flight.started, self.in_flight.count())
    }

    /// Why a stated rule opens the circuit after `outcome`, if one does.
    #[inline]
    pub(super) fn stated_verdict(
        &mut self,
        outcome: Outcome,
        is_retry: bool,
        settings: &Settings,
        fail_at_once: impl Fn() -> bool,
    ) -> Option<Cause> {
        match outcome {
            Outcome::Ignore => return None,
            Outcome::Success => self.stated.add_successes(1),
            // Its call is in the window already, and retries must not tip a partial failure over.
            _ if is_retry && !settings.min_calls_is_stated => self.stated.add_to_streak(outcome),
            _ => self.stated.add_failure(),
        }
        self.stated
            .verdict(settings)
            .filter(|&cause| !self.is_premature(cause, settings, fail_at_once()))
    }

    /// A window fills with quick failures before the slow successes that started among them arrive.
    fn is_premature(&self, cause: Cause, settings: &Settings, fail_at_once: bool) -> bool {
        let (Cause::Rate { failures, .. }, Some(percent)) = (cause, settings.failure_rate) else {
            return false;
        };
        let (running, started) = (self.in_flight.count(), self.in_flight.started);
        // Until most calls have ended, those that are running have outlived any quick failure.
        let Counts { calls, failures } = if fail_at_once && running > started / 2 {
            Counts { calls: started, failures: self.in_flight.ended }
        } else {
            self.majority.calls_among(failures)
        };
        !settings.min_calls_is_stated && running > 0 && real(failures * 100) < percent * real(calls)
    }

    /// Why the circuit opens by its own judgement after a failure, if it does.
    pub(super) fn own_verdict(&self, usual: &Usual, is_relapse: bool) -> Option<Cause> {
        let rate = usual.calls_a_second();
        let at_stake = calls_at_stake(rate, usual.latency().unwrap_or_default());
        let margin =
            whole((rate * BUSY_WAIT).floor()).min(self.in_flight.count() / 2).min(MOST_BUSY_MARGIN);
        let Run { calls, failures } = self.majority.verdict(at_stake, margin, is_relapse)?;
        Some(Cause::Majority { calls, failures, usual_share: self.majority.usual_share() })
    }
}

/// About how many calls a needless trip would refuse, at `rate` calls a second.
pub(crate) fn calls_at_stake(rate: f64, latency: Duration) -> f64 {
    rate * (0.1 + latency.as_secs_f64())
}
