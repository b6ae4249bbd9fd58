//! What is usual for this dependency: how long it takes to answer, and how often it is called.

use std::time::Duration;

use super::time::{Time, real, seconds};

/// The mean follows about this many seconds of answers, and at least [`LEAST_MEMORY`] of them.
const MEMORY: f64 = 60.0;
const LEAST_MEMORY: f64 = 16.0;

/// The call rate follows about this many calls.
const RATE_MEMORY: f64 = 32.0;

/// A call is overdue after this many usual times.
const OVERDUE: f64 = 4.0;

/// Fewer answers than this may all be of one kind.
const ENOUGH_ANSWERS: f64 = 5.0;

/// Times are in seconds.
#[derive(Debug, Default)]
pub(super) struct Usual {
    mean: f64,
    /// How many answers the mean rests on, and how many there have been.
    answers: f64,
    all_answers: f32,
    last_answer: Time,
    high: Percentile95,
    /// The mean time from one call's start to the next's.
    interval: Option<f32>,
    /// Zero after a pause.
    last_start: Time,
}

impl Usual {
    /// Notes that `calls` have started since the last time.
    #[expect(clippy::cast_possible_truncation, reason = "a rough figure")]
    pub(super) fn add_starts(&mut self, calls: u16, now: Time) {
        let last = std::mem::replace(&mut self.last_start, now);
        if last == Time(0) {
            return;
        }
        let calls = f64::from(calls);
        let interval = now.since(last).as_secs_f64() / calls;
        let old = self.interval.map_or(interval, f64::from);
        self.interval = Some((old + (interval - old) * calls / (calls + RATE_MEMORY)) as f32);
    }

    /// Time in which calls were refused says nothing of the call rate.
    pub(super) fn skip_pause(&mut self) {
        self.last_start = Time(0);
    }

    /// Learns from a success, which stands for `weight` calls.
    #[expect(clippy::cast_possible_truncation, reason = "a rough figure")]
    pub(super) fn add_answer(&mut self, took: Duration, weight: f64, now: Time) {
        let kept = MEMORY / (MEMORY + now.since(self.last_answer).as_secs_f64());
        self.answers = (self.answers * kept).max(self.answers.min(LEAST_MEMORY)) + weight;
        self.mean += (took.as_secs_f64() - self.mean) * weight / self.answers;
        self.last_answer = now;
        self.all_answers += weight as f32;
        self.high.add(took);
    }

    /// Learns from a call that we gave up, as a hedge's loser is. Those are the slow ones, so the
    /// percentile would sink without them.
    pub(super) fn add_unfinished(&mut self, waited: Duration) {
        if self.high_latency().is_some_and(|high| waited >= high) {
            self.high.add(waited);
        }
    }

    pub(super) fn latency(&self) -> Option<Duration> {
        (self.answers > 0.0).then(|| seconds(self.mean))
    }

    /// About the 95th percentile.
    pub(super) fn high_latency(&self) -> Option<Duration> {
        (self.high.samples > 0).then(|| seconds(self.high.value.into()))
    }

    /// Whether the latency rests on enough answers to hold it against so many `calls`.
    pub(super) fn outweighs(&self, calls: u64) -> bool {
        f64::from(self.all_answers) >= ENOUGH_ANSWERS.max(real(calls))
    }

    /// The wait past which calls as a whole are far slower than usual.
    pub(super) fn overdue(&self) -> Duration {
        seconds(self.mean * OVERDUE)
    }

    /// The same for a single call, which may be of a slow kind. The percentile follows a slowdown
    /// within a few calls, so it is believed only as far as the mean allows.
    pub(super) fn overdue_for_one(&self) -> Duration {
        self.overdue().max(seconds((2.0 * f64::from(self.high.value)).min(20.0 * self.mean)))
    }

    pub(super) fn calls_a_second(&self) -> f64 {
        self.interval.map_or(0.0, |interval| 1.0 / f64::from(interval).max(1e-5))
    }
}

/// Rises 19 times as far for a sample above it as it falls for one below, and so rests where one in
/// 20 is above. It does not matter how far above.
#[derive(Debug, Default)]
struct Percentile95 {
    value: f32,
    samples: u8,
    /// How many samples in a row were above it, or if negative, below.
    streak: i8,
}

impl Percentile95 {
    fn add(&mut self, sample: Duration) {
        let sample = sample.as_secs_f32().max(1e-6);
        self.samples = self.samples.saturating_add(1);
        // Steps are long at first, and again after a streak that chance does not explain.
        let step = (4.0 / f32::from(self.samples)).max(0.08);
        if sample >= self.value {
            self.streak = self.streak.max(0).saturating_add(1);
            let step = step * f32::from(self.streak - 1).max(1.0).powi(2);
            let highest = sample * 1.5;
            self.value = if self.samples == 1 { highest } else { self.value * (0.95 * step).exp() };
            self.value = self.value.min(highest);
        } else {
            self.streak = self.streak.min(0).saturating_sub(1);
            let step = if self.streak < -64 { step * 8.0 } else { step };
            self.value *= (-0.05 * step).exp();
        }
    }
}
