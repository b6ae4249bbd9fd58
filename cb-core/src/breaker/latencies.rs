//! How long a name's attempts have taken, for metrics. Only the calls that are timed anyway add to it.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use crossbeam_utils::CachePadded;

const BOUNDS_IN_MICROS: [u64; 15] = [
    1_000, 2_500, 5_000, 10_000, 25_000, 50_000, 100_000, 250_000, 500_000, 1_000_000, 2_500_000,
    5_000_000, 10_000_000, 30_000_000, 60_000_000,
];
const BUCKETS: usize = BOUNDS_IN_MICROS.len() + 1;

/// Threads that call different keys of one name should seldom write to the same place.
const STRIPES: usize = 4;

/// A histogram of the time that attempts took. Under load it is estimated from a sample.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Latencies {
    /// The last is for attempts past every bound.
    calls: [u64; BUCKETS],
    micros: u64,
}

impl Latencies {
    /// Each bound from 1 ms to 60 s, with the attempts that took at most so long.
    pub fn buckets(&self) -> impl Iterator<Item = (Duration, u64)> {
        BOUNDS_IN_MICROS.into_iter().zip(self.calls).scan(0, |so_far, (bound, calls)| {
            *so_far += calls;
            Some((Duration::from_micros(bound), *so_far))
        })
    }

    /// All attempts.
    #[must_use]
    pub fn count(&self) -> u64 {
        self.calls.iter().sum()
    }

    /// Their times together.
    #[must_use]
    pub fn sum(&self) -> Duration {
        Duration::from_micros(self.micros)
    }
}

#[derive(Default)]
pub(super) struct Histogram([CachePadded<Stripe>; STRIPES]);

#[derive(Default)]
struct Stripe {
    calls: [AtomicU64; BUCKETS],
    micros: AtomicU64,
}

impl Histogram {
    /// Adds an attempt that stands for `weight` of them.
    pub(super) fn add(&self, time: Duration, weight: u16) {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        thread_local!(static STRIPE: usize = THREADS.fetch_add(1, Relaxed) % STRIPES);

        let micros = u64::try_from(time.as_micros()).unwrap_or(u64::MAX);
        let stripe = &self.0[STRIPE.try_with(|&stripe| stripe).unwrap_or_default()];
        let bucket = BOUNDS_IN_MICROS.partition_point(|&bound| bound < micros);
        stripe.calls[bucket].fetch_add(weight.into(), Relaxed);
        stripe.micros.fetch_add(micros.saturating_mul(weight.into()), Relaxed);
    }

    pub(super) fn read(&self) -> Latencies {
        let mut all = Latencies::default();
        for stripe in &self.0 {
            for (sum, calls) in all.calls.iter_mut().zip(&stripe.calls) {
                *sum += calls.load(Relaxed);
            }
            all.micros = all.micros.wrapping_add(stripe.micros.load(Relaxed));
        }
        all
    }
}
