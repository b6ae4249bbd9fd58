//! How the latest calls have ended, which tells a refusal from a hang, and a hang from a queue.

use std::time::Duration;

use super::throttle::fails_at_once;
use crate::circuit::ticket::Number;
use crate::circuit::time::{Time, seconds};
use crate::circuit::usual::Usual;

#[derive(Clone, Copy, Debug, Default)]
pub(in crate::circuit) struct Symptoms {
    /// In seconds: how long failures take, and how long the newest calls take to succeed.
    failure_time: f32,
    answer_time: f32,
    newest_answer: Number,
    /// Zero until there has been one.
    last_failure: Time,
    pub(super) between_failures: f32,
}

impl Symptoms {
    pub(in crate::circuit) fn failed(&mut self, took: Duration, now: Time) {
        let (took, old) = (took.as_secs_f32(), self.has_failed().then_some(self.failure_time));
        self.failure_time = old.map_or(took, |old| old.midpoint(took));
        self.between_failures = old.map_or(0.0, |_| now.since(self.last_failure).as_secs_f32());
        self.last_failure = now;
    }

    /// The last answers before a sudden hang are the slow ones, so only the newest calls count.
    pub(in crate::circuit) fn answered(&mut self, call: Number, took: Duration) {
        if call.after(self.newest_answer).is_some() {
            self.newest_answer = call;
            self.answer_time += (took.as_secs_f32() - self.answer_time) / 2.0;
        }
    }

    /// Whether a call that has `waited` so long has outlived any failure.
    pub(in crate::circuit) fn outlives_failures(&self, waited: Duration) -> bool {
        self.has_failed() && waited > self.failure_time().saturating_mul(2)
    }

    pub(in crate::circuit) fn fail_at_once(&self, usual: &Usual) -> bool {
        fails_at_once(self.failure_time(), usual)
    }

    pub(super) fn has_failed(&self) -> bool {
        self.last_failure != Time(0)
    }

    pub(super) fn failure_time(&self) -> Duration {
        seconds(self.failure_time.into())
    }

    /// Whether calls fail by waiting, and answers take nearly as long. What is usual may be a full queue.
    pub(super) fn are_near_timeouts(&self, usual: &Usual) -> bool {
        let failure = self.failure_time();
        usual.latency().is_some_and(|usual| failure > usual.mul_f64(1.3))
            && seconds(self.answer_time.into()) > failure.mul_f64(0.8)
    }

    /// Whether answers have been growing slower towards `limit`, as they do when a queue fills.
    pub(in crate::circuit) fn are_slowing_to(&self, limit: Duration, usual: &Usual) -> bool {
        let answer = seconds(self.answer_time.into());
        let is_slow = usual.latency().is_some_and(|usual| answer.min(limit) > usual.mul_f64(1.6));
        is_slow && answer > limit / 2 && !fails_at_once(limit, usual)
    }
}
