//! The simulated dependency. It goes by each call's scheduled time and never reads a clock.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use crate::scenario::Fault;
use crate::traffic::{CALLS_A_SECOND, Call};

/// An answer that takes longer is of no use to the caller.
pub const PATIENCE: Duration = Duration::from_secs(1);

const SLOWDOWN: u32 = 50;
const CONNECTION_REFUSED: Answer = Answer { ok: false, after: Duration::from_millis(20) };

/// A cold dependency's capacity, as a share of the traffic, grows evenly over this range.
const COLD_CAPACITY: Range<f64> = 0.25..1.5;
const WARM_UP: Duration = Duration::from_secs(10);
/// How long a collapse lasts. The dependency is then cold again.
const RESTART: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug)]
pub struct Answer {
    pub ok: bool,
    pub after: Duration,
}

impl Answer {
    pub fn is_good(self) -> bool {
        self.ok && self.after <= PATIENCE
    }

    /// What a caller sees who gives up after `timeout`.
    pub fn within(self, timeout: Option<Duration>) -> Self {
        match timeout {
            Some(after) if after < self.after => Self { ok: false, after },
            _ => self,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Dependency {
    fault: Fault,
    /// The latest time of fault. A collapse starts a new one.
    span: Range<Duration>,
    /// When the calls of the last second came, while it is cold.
    load: VecDeque<Duration>,
}

impl Dependency {
    pub fn new(fault: Fault, span: Range<Duration>) -> Self {
        Self { fault, span, load: VecDeque::new() }
    }

    /// What `call` would get if it were sent.
    pub fn answer(&self, call: &Call) -> Answer {
        let healthy = Answer { ok: true, after: call.latency };
        match self.fault {
            _ if self.is_full(call.at) => CONNECTION_REFUSED,
            _ if !self.span.contains(&call.at) => healthy,
            Fault::Dead | Fault::DeadThenCold => CONNECTION_REFUSED,
            Fault::Slow => Answer { after: call.latency * SLOWDOWN, ..healthy },
            Fault::Failing(rate) => Answer { ok: call.luck >= rate, ..healthy },
        }
    }

    /// Whether a call sent at `at` is more likely to be good than not.
    pub fn is_worth_calling(&self, at: Duration) -> bool {
        let mild = matches!(self.fault, Fault::Failing(rate) if rate < 0.5);
        mild || !(self.span.contains(&at) || self.is_full(at))
    }

    /// Takes the load of a call, and collapses if it is one too many.
    pub fn receive(&mut self, at: Duration) {
        if self.is_full(at) {
            self.span = at..at + RESTART;
            self.load.clear();
        } else if self.capacity(at).is_some() {
            self.load.drain(..self.expired(at));
            self.load.push_back(at);
        }
    }

    #[expect(clippy::cast_precision_loss, reason = "a few hundred calls")]
    fn is_full(&self, at: Duration) -> bool {
        self.capacity(at).is_some_and(|limit| (self.load.len() - self.expired(at)) as f64 >= limit)
    }

    fn expired(&self, at: Duration) -> usize {
        self.load.partition_point(|&came| came + Duration::from_secs(1) <= at)
    }

    /// Calls a second, while it is up but cold.
    fn capacity(&self, at: Duration) -> Option<f64> {
        let up_for = at.checked_sub(self.span.end)?;
        (self.fault == Fault::DeadThenCold && up_for < WARM_UP).then(|| {
            let Range { start, end } = COLD_CAPACITY;
            CALLS_A_SECOND * (start + (end - start) * up_for.div_duration_f64(WARM_UP))
        })
    }
}
