//! The trip rules that a user states: `threshold` and `failure_rate`.

use super::window::{CountWindow, Counts, TimeWindow};
use crate::circuit::history::Cause;
use crate::circuit::state::{Outcome, Reason};
use crate::circuit::time::{Now, Time};
use crate::config::{Settings, Window};

impl Settings {
    /// The trip rules: why `streak` failures in a row, or `failures` among the `calls` of a window,
    /// open the circuit. `None` if they don't.
    #[inline]
    pub(crate) fn trips(&self, streak: u64, calls: u64, failures: u64) -> Option<Reason> {
        if self.threshold.is_some_and(|threshold| streak >= threshold.into()) {
            return Some(Reason::ConsecutiveFailures);
        }
        let rate = self.rate(Counts { calls, failures })?;
        (rate >= self.failure_rate?).then_some(Reason::FailureRate)
    }

    /// One correctly rounded division, so a rate that is exactly the stated one compares equal.
    #[expect(clippy::cast_precision_loss, reason = "no window holds 2^46 calls")]
    fn rate(&self, counts: Counts) -> Option<f64> {
        (counts.calls >= self.min_calls.into())
            .then(|| counts.failures as f64 * 100.0 / counts.calls as f64)
    }
}

#[derive(Debug)]
enum Recent {
    Unused,
    Calls(Box<CountWindow>),
    Time(Box<TimeWindow>),
}

#[derive(Debug)]
pub(in crate::circuit) struct StatedRules {
    pub(in crate::circuit) streak: u64,
    recent: Recent,
    /// `failure_rate`, rounded down. Nearly every window is under it, which takes no division to see.
    whole_percent: u8,
}

impl StatedRules {
    pub(in crate::circuit) fn new(settings: &Settings, now: &impl Now) -> Self {
        let recent = match (settings.failure_rate, settings.window) {
            (None, _) => Recent::Unused,
            (Some(_), Window::Calls(size)) => Recent::Calls(CountWindow::new(size).into()),
            (Some(_), Window::Time(span)) => Recent::Time(TimeWindow::new(span, now.get()).into()),
        };
        Self { streak: 0, recent, whole_percent: whole_percent(settings) }
    }

    /// Keeps the streak, and the window too unless `new` changes its shape.
    pub(in crate::circuit) fn reshape(&mut self, old: &Settings, new: &Settings, now: &impl Now) {
        let shape = |settings: &Settings| settings.failure_rate.map(|_| settings.window);
        if shape(old) != shape(new) {
            self.recent = Self::new(new, now).recent;
        }
        self.whole_percent = whole_percent(new);
    }

    #[inline]
    pub(in crate::circuit) fn add_successes(&mut self, successes: u64) {
        self.streak = 0;
        match &mut self.recent {
            Recent::Unused => {}
            Recent::Calls(window) => window.add_successes(successes),
            Recent::Time(window) => window.add(successes, 0),
        }
    }

    #[inline]
    pub(in crate::circuit) fn add_failure(&mut self) {
        self.streak += 1;
        match &mut self.recent {
            Recent::Unused => {}
            Recent::Calls(window) => window.add_failure(),
            Recent::Time(window) => window.add(1, 1),
        }
    }

    /// Takes an outcome that enters no window, as a probe's.
    pub(in crate::circuit) fn add_to_streak(&mut self, outcome: Outcome) {
        if outcome != Outcome::Ignore {
            self.streak = if outcome.is_failure() { self.streak + 1 } else { 0 };
        }
    }

    #[inline]
    pub(in crate::circuit) fn expire(&mut self, now: &impl Now) {
        if let Recent::Time(window) = &mut self.recent {
            window.slide(now);
        }
    }

    /// When evidence next expires, if it does so with time.
    pub(in crate::circuit) fn expires(&self) -> Option<Time> {
        match &self.recent {
            Recent::Time(window) => Some(window.ends),
            _ => None,
        }
    }

    #[inline]
    pub(in crate::circuit) fn verdict(&self, settings: &Settings) -> Option<Cause> {
        let counts = Some(self.counts()).filter(|&counts| self.is_near_limit(counts));
        let Counts { calls, failures } = counts.unwrap_or_default();
        Some(match settings.trips(self.streak, calls, failures)? {
            Reason::FailureRate => Cause::Rate { calls, failures },
            _ => Cause::Streak { failures: self.streak },
        })
    }

    /// False only if no run of successes can trip. One can, by bringing the window to `min_calls`.
    #[inline]
    pub(in crate::circuit) fn success_may_trip(&self, settings: &Settings) -> bool {
        let Counts { calls, failures } = self.counts();
        let calls = calls.max(settings.min_calls.into());
        self.is_near_limit(Counts { calls, failures })
            && settings.trips(0, calls, failures).is_some()
    }

    #[inline]
    fn is_near_limit(&self, Counts { calls, failures }: Counts) -> bool {
        failures > 0 && failures * 100 >= calls * u64::from(self.whole_percent)
    }

    pub(in crate::circuit) fn failure_rate(&self, settings: &Settings) -> Option<f64> {
        settings.rate(self.counts())
    }

    pub(in crate::circuit) fn has_failure(&self) -> bool {
        self.streak > 0 || self.counts().failures > 0
    }

    fn counts(&self) -> Counts {
        match &self.recent {
            Recent::Unused => Counts::default(),
            Recent::Calls(window) => window.counts,
            Recent::Time(window) => window.counts,
        }
    }
}

#[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "it is from 0 to 100")]
fn whole_percent(settings: &Settings) -> u8 {
    settings.failure_rate.unwrap_or_default() as u8
}
