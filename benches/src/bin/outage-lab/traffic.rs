//! The calls of one seed. Every library gets the same ones, each with its luck already drawn.

use std::f64::consts::TAU;
use std::time::Duration;

use fastrand::Rng;

/// How long every scenario runs.
pub const LENGTH: Duration = Duration::from_secs(54);
pub const CALLS_A_SECOND: f64 = 200.0;

const MEDIAN_LATENCY: Duration = Duration::from_millis(200);
/// The sigma of a log-normal latency: one healthy call in a hundred takes over 500 ms.
const LATENCY_SPREAD: f64 = 0.4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Call {
    pub at: Duration,
    /// How long a healthy dependency takes over it.
    pub latency: Duration,
    /// Uniform in `0..1`. The call fails if this is below the dependency's failure rate.
    pub luck: f64,
}

#[derive(Debug, PartialEq)]
pub struct Traffic {
    pub calls: Vec<Call>,
    pub fault_starts: Duration,
    /// Scales the fault's length, so that no cooldown can be fitted to its end.
    pub stretch: f64,
}

impl Traffic {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let fault_starts = Duration::from_secs_f64(6.0 + rng.f64());
        let stretch = 0.8 + 0.4 * rng.f64();
        let mut at = Duration::ZERO;
        let calls = std::iter::from_fn(|| {
            at += Duration::from_secs_f64(exponential(&mut rng) / CALLS_A_SECOND);
            let latency = MEDIAN_LATENCY.mul_f64((LATENCY_SPREAD * normal(&mut rng)).exp());
            (at < LENGTH).then(|| Call { at, latency, luck: rng.f64() })
        });
        Self { calls: calls.collect(), fault_starts, stretch }
    }
}

fn exponential(rng: &mut Rng) -> f64 {
    -(1.0 - rng.f64()).ln()
}

/// The Box-Muller transform.
fn normal(rng: &mut Rng) -> f64 {
    (2.0 * exponential(rng)).sqrt() * (TAU * rng.f64()).cos()
}
