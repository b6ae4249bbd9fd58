//! The rules of the state machine, as plainly as they can be put: lists, searched from the start.
//!
//! It holds only while the clock moves by whole seconds, which hides the allowed lag of time
//! buckets and `slow_call`. Where the rules leave a choice (jitter, which calls a ramp-up admits)
//! it checks the breaker's choice and follows it.

use std::time::Duration;

use cb_core::{Breaker, Mode, Outcome, Reason, Settings, State, Window};
use cb_tests::secs;

/// Longer waits are all alike.
pub const CENTURY: Duration = secs(100 * 365 * 86_400);

struct Running {
    id: usize,
    period: usize,
    started: Duration,
    slow_after: Option<Duration>,
    lease: Duration,
}

pub struct Reference {
    breaker: Breaker,
    pub settings: Settings,
    pub now: Duration,
    pub state: State,
    pub mode: Mode,
    period: usize,
    open_until: Duration,
    setbacks: u32,
    /// Every result since the circuit closed: when, and whether it failed.
    results: Vec<(Duration, bool)>,
    /// How many of those came before the window was last reshaped.
    before_window: usize,
    probe_successes: u32,
    /// How long each probe took to fail, since the circuit was last closed.
    probe_failures: Vec<Duration>,
    probation_started: Option<Duration>,
    /// Whether the last trip from closed came during probation or a ramp-up.
    relapsed: bool,
    ramp_started: Option<Duration>,
    /// When each call of the ramp-up came.
    ramp_calls: Vec<Duration>,
    /// The calls that the growing share has earned, less those admitted.
    ramp_owed: f64,
    running: Vec<Running>,
    /// Successes, failures, ignored, cancelled and rejected.
    pub totals: [u64; 5],
    pub slow: u64,
    pub transitions: Vec<String>,
}

impl Reference {
    pub fn new(breaker: Breaker) -> Self {
        Self {
            settings: breaker.snapshot().settings,
            breaker,
            now: Duration::ZERO,
            state: State::Closed,
            mode: Mode::Auto,
            period: 0,
            open_until: Duration::ZERO,
            setbacks: 0,
            results: Vec::new(),
            before_window: 0,
            probe_successes: 0,
            probe_failures: Vec::new(),
            probation_started: None,
            relapsed: false,
            ramp_started: None,
            ramp_calls: Vec::new(),
            ramp_owed: 0.0,
            running: Vec::new(),
            totals: [0; 5],
            slow: 0,
            transitions: Vec::new(),
        }
    }

    /// Applies what time has changed. Comes before each event.
    pub fn catch_up(&mut self) {
        let now = self.now;
        if self.state == State::Open && self.mode == Mode::Auto && now >= self.open_until {
            self.enter(State::HalfOpen, Reason::CooldownElapsed);
        }
        let length = self.settings.ramp_up.unwrap_or_default();
        self.ramp_started =
            self.ramp_started.filter(|&started| now.saturating_sub(started) < length);
        let length = self.settings.probation.unwrap_or_default();
        self.probation_started =
            self.probation_started.filter(|&started| now.saturating_sub(started) < length);
        let is_overdue = |call: &mut Running| {
            call.slow_after.is_some_and(|limit| now.saturating_sub(call.started) > limit)
        };
        for call in self.running.extract_if(.., is_overdue).collect::<Vec<_>>() {
            self.slow += 1;
            self.count(&call, Outcome::Failure, self.settings.slow_call);
        }
    }

    /// Checks that the breaker was right to admit call `id`, or to refuse it.
    pub fn start(&mut self, id: usize, admitted: bool) {
        match self.ramp_started {
            Some(started) => self.ramp(started, admitted),
            None => assert_eq!(admitted, !self.refuses()),
        }
        if admitted {
            let Settings { slow_call, cooldown, .. } = self.settings;
            let lease = cooldown.max(secs(10));
            self.running.push(Running {
                id,
                period: self.period,
                started: self.now,
                slow_after: slow_call,
                lease,
            });
        } else {
            self.totals[4] += 1;
        }
    }

    fn ramp(&mut self, started: Duration, admitted: bool) {
        self.ramp_calls.push(self.now);
        if self.ramp_calls.iter().filter(|&&at| at == self.now).count() <= 10 {
            return assert!(admitted, "ten calls a second always pass");
        }
        let progress =
            self.now.saturating_sub(started).div_duration_f64(self.settings.ramp_up.unwrap());
        self.ramp_owed += 0.1 + 0.9 * progress - f64::from(admitted);
        assert!(self.ramp_owed.abs() < 1.001, "the ramp-up is {} calls behind", self.ramp_owed);
    }

    pub fn finish(&mut self, id: usize, outcome: Outcome) {
        if let Some(index) = self.running.iter().position(|call| call.id == id) {
            let call = self.running.remove(index);
            self.count(&call, outcome, Some(self.now.saturating_sub(call.started)));
        }
    }

    fn count(&mut self, call: &Running, outcome: Outcome, took: Option<Duration>) {
        let (total, hint) = match outcome {
            Outcome::Success => (0, Duration::ZERO),
            Outcome::Failure => (1, Duration::ZERO),
            Outcome::RetryAfter(hint) => (1, hint.min(secs(3600))),
            _ => (2, Duration::ZERO),
        };
        self.totals[total] += 1;
        if call.period != self.period || outcome == Outcome::Ignore {
            return;
        }
        let failed = outcome != Outcome::Success;
        self.results.push((self.now, failed));
        if self.state == State::Closed {
            if let Some(reason) = self.verdict() {
                self.trip(reason, hint);
            }
        } else if failed {
            self.probe_failures.extend(took);
            self.trip(Reason::ProbeFailed, hint);
        } else {
            self.probe_successes += 1;
            if self.probe_successes >= self.settings.success_threshold {
                self.enter(State::Closed, Reason::ProbesSucceeded);
                let Settings { ramp_up, probation, .. } = self.settings;
                self.probation_started = probation.map(|_| self.now);
                if probation.is_none() || self.relapsed {
                    self.ramp_started = ramp_up.map(|_| self.now);
                }
            }
        }
    }

    fn verdict(&self) -> Option<Reason> {
        let Settings { threshold, failure_rate, auto_opening, .. } = self.settings;
        let threshold = threshold.or(auto_opening.then_some(5));
        if self.mode == Mode::ForcedClosed {
            None
        } else if threshold.is_some_and(|threshold| self.streak() >= threshold.into()) {
            Some(Reason::ConsecutiveFailures)
        } else {
            (self.rate()? >= failure_rate?).then_some(Reason::FailureRate)
        }
    }

    fn trip(&mut self, reason: Reason, hint: Duration) {
        let Settings { cooldown, max_cooldown, .. } = self.settings;
        if self.state == State::Closed {
            self.relapsed = self.ramp_started.or(self.probation_started).is_some();
        }
        let is_setback = self.state == State::HalfOpen || self.relapsed;
        self.setbacks = if is_setback { self.setbacks + 1 } else { 0 };
        let (shortest, longest) = match max_cooldown {
            Some(max) if is_setback => {
                let doubled =
                    (0..self.setbacks).fold(cooldown, |wait, _| wait.saturating_mul(2)).min(max);
                (doubled / 5 * 4, doubled)
            }
            _ => (cooldown, cooldown),
        };
        let allowed = shortest.max(hint).min(CENTURY)..=longest.max(hint).min(CENTURY);
        let wait = self.breaker.retry_after().expect("the circuit should have opened").min(CENTURY);
        assert!(allowed.contains(&wait), "open for {wait:?}, not {allowed:?}");
        self.open_until = self.now + wait;
        self.enter(State::Open, reason);
    }

    pub fn set_mode(&mut self, mode: Mode) {
        if mode != self.mode {
            self.mode = mode;
            self.enter(
                if mode == Mode::ForcedOpen { State::Open } else { State::Closed },
                Reason::ModeChanged,
            );
        }
    }

    pub fn reset(&mut self) {
        self.mode = Mode::Auto;
        self.enter(State::Closed, Reason::Reset);
    }

    fn enter(&mut self, state: State, reason: Reason) {
        if state != self.state {
            self.transitions.push(format!("{}>{state} {reason}", self.state));
        }
        if state == State::Closed {
            (self.results, self.before_window) = (Vec::new(), 0);
            self.probe_failures.clear();
        }
        self.state = state;
        self.period += 1;
        self.probe_successes = 0;
        self.probation_started = None;
        (self.ramp_started, self.ramp_calls, self.ramp_owed) = (None, Vec::new(), 0.0);
    }

    pub fn refuses(&self) -> bool {
        let holds_a_slot = |call: &&Running| {
            call.period == self.period && self.now.saturating_sub(call.started) < call.lease
        };
        match self.state {
            State::Closed => false,
            State::Open => true,
            State::HalfOpen => {
                let ages: Vec<_> = (self.running.iter().filter(holds_a_slot))
                    .map(|call| self.now.saturating_sub(call.started))
                    .collect();
                let waited = ages.first().copied().unwrap_or_default();
                ages.len() >= self.settings.probes as usize || self.holds_back(ages.len(), waited)
            }
        }
    }

    /// Whether `first_probes` keeps a call from joining so many probes.
    fn holds_back(&self, in_flight: usize, waited: Duration) -> bool {
        let Settings { first_probes, cooldown, ramp_up, probation, .. } = self.settings;
        let Some(first) = first_probes else { return false };
        let will_ramp = ramp_up.is_some() && (probation.is_none() || self.relapsed);
        let slowest = self.probe_failures.iter().max();
        let good_sign = self.probe_successes > 0 || slowest.is_some_and(|&took| waited > took * 2);
        let cooldowns = (1..10).take_while(|&n| cooldown.saturating_mul(n) <= waited).count();
        let rounds = 1 + cooldowns + self.probe_successes as usize;
        (will_ramp || !good_sign) && in_flight >= rounds * first as usize
    }

    /// The time left open, unless an operator decides that.
    pub fn time_left(&self) -> Option<Duration> {
        (self.state == State::Open && self.mode == Mode::Auto)
            .then(|| self.open_until.saturating_sub(self.now))
    }

    pub fn streak(&self) -> u64 {
        self.results.iter().rev().take_while(|(_, failed)| *failed).count() as u64
    }

    pub fn rate(&self) -> Option<f64> {
        self.settings.failure_rate?;
        let (mut calls, mut failures) = (0, 0);
        for &(at, failed) in self.results.iter().skip(self.before_window).rev() {
            match self.settings.window {
                Window::Calls(size) if calls == size => break,
                Window::Time(span) if self.now.saturating_sub(at) >= span => break,
                _ => (calls, failures) = (calls + 1, failures + u32::from(failed)),
            }
        }
        (calls >= self.settings.min_calls).then(|| f64::from(failures * 100) / f64::from(calls))
    }

    /// Takes the breaker's new settings. A window of another shape starts empty.
    pub fn reconfigure(&mut self) {
        let old = std::mem::replace(&mut self.settings, self.breaker.snapshot().settings);
        if old.failure_rate.is_none() || old.window != self.settings.window {
            self.before_window = self.results.len();
        }
    }
}
