//! Tells calls that hung from callers who lost interest.

use std::time::Duration;

use crate::circuit::ticket::Number;
use crate::circuit::time::Time;
use crate::circuit::usual::Usual;

/// A shorter wait may be a mere pause. It is a little under a second, so that a caller's own 1 s
/// timeout counts although our wait began after theirs.
const LEAST_HANG: Duration = Duration::from_millis(900);

/// So many drops with no answer among them are failures, if they span a second and several usual times.
const MANY: f32 = 20.0;
const LEAST_SPAN: Duration = Duration::from_secs(1);
const SEVERAL: u32 = 3;

/// Where most callers usually leave, twenty in a row come by chance. This many times the usual run
/// comes about once in 100,000 runs.
const TIMES_USUAL_RUN: f32 = 12.0;

/// The usual run is a mean over about this many answers.
const ANSWERS_REMEMBERED: u8 = 64;

/// The calls that have been dropped since the last answer.
#[derive(Debug, Default)]
pub(in crate::circuit) struct Drops {
    first: (Time, Number),
    count: u32,
    /// Those of them that have been counted as failures.
    counted: u32,
    /// How many drops usually come before an answer, and how many answers that is taken from.
    usual_run: f32,
    answers: u8,
}

impl Drops {
    /// Whether a call that was dropped after it had `waited` so long is a failure by itself. A queue
    /// that has been filling is no pause.
    pub(in crate::circuit) fn has_hung(
        usual: &Usual,
        waited: Duration,
        has_timeout: bool,
        is_queue: bool,
    ) -> bool {
        let least = if is_queue { Duration::ZERO } else { LEAST_HANG };
        (usual.outweighs(1) || !has_timeout) && waited >= usual.overdue_for_one().max(least)
    }

    /// Notes a drop, and returns how many failures it brings to light, itself included.
    pub(in crate::circuit) fn add(
        &mut self,
        call: Number,
        has_hung: bool,
        usual: &Usual,
        now: Time,
    ) -> u32 {
        if self.count == 0 {
            self.first = (now, call);
        }
        self.count = self.count.saturating_add(1);
        let (since, first) = self.first;
        let span = now.since(since);
        let is_telling = match usual.latency() {
            Some(latency) => span >= latency.saturating_mul(SEVERAL),
            // The first answers may just be on their way, unless most calls have been dropped.
            None => self.count >= call.after(first).unwrap_or(0) / 2,
        };
        let are_failures = self.run() >= self.too_many() && span >= LEAST_SPAN && is_telling;
        let failures = if are_failures { self.count - self.counted } else { has_hung.into() };
        self.counted += failures;
        failures
    }

    #[inline]
    pub(in crate::circuit) fn answered(&mut self) {
        // One hang, or one batch of dropped siblings, is not to become usual.
        let run = self.run().min(self.too_many());
        self.answers = (self.answers + 1).min(ANSWERS_REMEMBERED);
        self.usual_run += (run - self.usual_run) / f32::from(self.answers);
        (self.count, self.counted) = (0, 0);
    }

    fn run(&self) -> f32 {
        u16::try_from(self.count).unwrap_or(u16::MAX).into()
    }

    fn too_many(&self) -> f32 {
        MANY.max((self.usual_run + 1.0) * TIMES_USUAL_RUN)
    }
}
