//! When calls are made, and the luck of each.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::LazyLock;

use fastrand::Rng;

use crate::clock::{Moment, Seconds};
use crate::random::{exponential, log_normal};
use crate::scenario::{Fault, Scenario};
use crate::service::Callers;

const SURGE: u32 = 10;

/// Multiples of the median latency, drawn once for speed. One in a hundred is over two.
static SPREAD: LazyLock<[f64; 4096]> = LazyLock::new(|| {
    let mut rng = Rng::with_seed(0);
    std::array::from_fn(|_| log_normal(&mut rng, 0.3))
});

#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub at: Seconds,
    /// How long a healthy dependency takes over it.
    pub latency: Seconds,
    /// Whether it is of the service's slow kind.
    slow: bool,
    /// Uniform in `0..1`. The call fails if this is below the chance of failure.
    pub luck: f64,
}

pub struct Traffic<'a> {
    scenario: &'a Scenario<'a>,
    rng: Rng,
    /// The next call, or that of each idle worker. One that repeats a call says if that was slow.
    due: BinaryHeap<Reverse<(Moment, Option<bool>)>>,
    left_in_burst: u32,
    /// The workers that a surge adds, and that have yet to leave.
    extra_workers: u32,
}

impl<'a> Traffic<'a> {
    pub fn new(scenario: &'a Scenario<'a>) -> Self {
        let rng = Rng::with_seed(scenario.seed);
        let mut traffic =
            Self { scenario, rng, due: BinaryHeap::new(), left_in_burst: 0, extra_workers: 0 };
        if let Callers::Pool(workers) = scenario.service.callers {
            traffic.hire(workers, 0.0);
            if scenario.fault == Fault::Surge {
                traffic.extra_workers = workers * (SURGE - 1);
                traffic.hire(traffic.extra_workers, scenario.span.start);
            }
        } else {
            traffic.follow(0.0);
        }
        traffic
    }

    pub fn next_at(&self) -> Option<Moment> {
        self.due.peek().map(|&Reverse((at, _))| at)
    }

    pub fn next_call(&mut self) -> Option<Call> {
        let Reverse((at, repeats)) = self.due.pop()?;
        let at = at.seconds();
        self.follow(at);
        let service = self.scenario.service;
        let (slow_share, slow_latency) = service.slow.unwrap_or_default();
        let slow = repeats.unwrap_or_else(|| self.rng.f64() < slow_share);
        let median = if slow { slow_latency } else { service.latency };
        let latency = median * SPREAD[self.rng.usize(..SPREAD.len())];
        Some(Call { at, latency, slow, luck: self.rng.f64() })
    }

    /// Frees a pool's worker. After an error it rests for as long as a call takes, and then tries
    /// the same job again. Otherwise a breaker could gain by turning the slow jobs away.
    pub fn ended(&mut self, call: Call, at: Seconds, served: bool) {
        let Scenario { service, span, .. } = self.scenario;
        if !matches!(service.callers, Callers::Pool(_)) {
            return;
        }
        if at >= span.end && self.extra_workers > 0 {
            self.extra_workers -= 1;
        } else if served {
            self.schedule(at, None);
        } else {
            let rest = service.mean_latency() * (0.5 + self.rng.f64());
            self.schedule(at + rest, Some(call.slow));
        }
    }

    fn hire(&mut self, workers: u32, at: Seconds) {
        for _ in 0..workers {
            let delay = self.scenario.service.mean_latency() * self.rng.f64();
            self.schedule(at + delay, None);
        }
    }

    /// Schedules the call after the one at `at`, for callers who don't wait for each other.
    fn follow(&mut self, at: Seconds) {
        let gap = match self.scenario.service.callers {
            Callers::Pool(_) => return,
            Callers::Steady(rate) => exponential(&mut self.rng) / rate,
            Callers::Bursts(..) if self.left_in_burst > 0 => {
                self.left_in_burst -= 1;
                0.0
            }
            Callers::Bursts(rate, size) => {
                self.left_in_burst = size - 1 - size / 2 + self.rng.u32(..=size / 2 * 2);
                exponential(&mut self.rng) * f64::from(size) / rate
            }
        };
        let surges = self.scenario.fault == Fault::Surge && self.scenario.span.contains(&at);
        self.schedule(at + if surges { gap / f64::from(SURGE) } else { gap }, None);
    }

    fn schedule(&mut self, at: Seconds, repeats: Option<bool>) {
        if at < self.scenario.end {
            self.due.push(Reverse((Moment::new(at), repeats)));
        }
    }
}
