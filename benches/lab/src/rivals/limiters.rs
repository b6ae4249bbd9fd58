//! Adaptive concurrency limiters from crates.io. A call that finds no room is rejected.

use std::fmt::Debug;
use std::ops::RangeInclusive;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Waker};

use congestion_limiter::limiter::{DefaultLimiter, Limiter, Outcome};
use congestion_limiter::limits::{self, LimitAlgorithm};
use tower::{Service, service_fn};
use tower_resilience_adaptive::{AdaptiveService, Aimd, ConcurrencyAlgorithm, Gradient2, Vegas};

use super::knobs::{TIMEOUT, calls, choice, latency, limit};
use crate::contender::{Guard, Library, Reply, flight};
use crate::options::{Knob, Options};

const DECREASE: Knob = choice("decrease_percent", &[50.0, 70.0, 80.0, 90.0, 95.0, 99.0], 90.0);

pub const TOWER_ADAPTIVE: Library = Library {
    name: "tower-adaptive",
    knobs: &[
        // AIMD, Vegas or the gradient.
        choice("algorithm", &[1.0, 2.0, 3.0], 1.0),
        limit("min_limit", 0.001),
        limit("max_limit", 20.0),
        calls("increase_by", 2.0),
        DECREASE,
        latency("latency_threshold", 0.8),
        calls("alpha", 10.0),
        choice("rtt_tolerance_percent", &[110.0, 150.0, 200.0, 300.0, 500.0], 200.0),
        TIMEOUT,
    ],
    build: tower_adaptive,
};

fn tower_adaptive(options: &Options) -> Guard {
    let (min, max) = limit_range(options).into_inner();
    match options.count("algorithm") {
        1 => {
            let threshold = options.time_if_on("latency_threshold");
            let aimd = Aimd::builder()
                .increase_by(options.size("increase_by"))
                .decrease_factor(options.share("decrease_percent").into())
                .latency_threshold(threshold.unwrap_or(std::time::Duration::MAX));
            shedding(aimd.min_limit(min).max_limit(max).initial_limit(max).build())
        }
        2 => {
            let alpha = options.size("alpha");
            let vegas = Vegas::builder().alpha(alpha).beta(2 * alpha);
            shedding(vegas.min_limit(min).max_limit(max).initial_limit(max).build())
        }
        _ => {
            let tolerance = options.share("rtt_tolerance_percent").into();
            let gradient = Gradient2::builder().rtt_tolerance(tolerance);
            shedding(gradient.min_limit(min).max_limit(max).initial_limit(max).build())
        }
    }
}

fn shedding(algorithm: Result<impl ConcurrencyAlgorithm + 'static, impl Debug>) -> Guard {
    let algorithm = Arc::new(algorithm.expect("valid settings"));
    let service = AdaptiveService::new(service_fn(|reply: Reply| reply), algorithm);
    Box::new(move |reply| {
        let mut service = service.clone();
        let has_room = service.poll_ready(&mut Context::from_waker(Waker::noop())).is_ready();
        if has_room { flight(service.call(reply)) } else { flight(async {}) }
    })
}

pub const CONGESTION_LIMITER: Library = Library {
    name: "congestion-limiter",
    knobs: &[
        // AIMD or Vegas. Its gradient panics on a call that is quicker than the average.
        choice("algorithm", &[1.0, 2.0], 1.0),
        limit("min_limit", 0.001),
        limit("max_limit", 20.0),
        calls("increase_by", 2.0),
        DECREASE,
        choice("min_utilisation_percent", &[1.0, 10.0, 30.0, 50.0, 80.0], 10.0),
        TIMEOUT,
    ],
    build: congestion_limiter,
};

fn congestion_limiter(options: &Options) -> Guard {
    let range = limit_range(options);
    let max = *range.end();
    match options.count("algorithm") {
        1 => limiting(
            limits::Aimd::new(max, range)
                .increase_by(options.size("increase_by"))
                .decrease_factor(options.share("decrease_percent").into())
                .with_min_utilisation_threshold(options.share("min_utilisation_percent").into()),
        ),
        _ => limiting(limits::Vegas::new(max, range)),
    }
}

fn limiting(algorithm: impl LimitAlgorithm + Debug + Sync + 'static) -> Guard {
    let runtime = tokio::runtime::Builder::new_current_thread().build().expect("a runtime");
    let shared = Rc::new((DefaultLimiter::new(algorithm), runtime));
    Box::new(move |reply| {
        let shared = Rc::clone(&shared);
        flight(async move {
            let (limiter, runtime) = &*shared;
            let Some(token) = limiter.try_acquire().await else { return };
            let outcome = reply.await.map_or(Outcome::Overload, |()| Outcome::Success);
            let before = limiter.state().limit();
            runtime.block_on(async {
                // It lowers its limit from a task of its own.
                if limiter.release(token, Some(outcome)).await < before {
                    tokio::task::yield_now().await;
                }
            });
        })
    })
}

fn limit_range(options: &Options) -> RangeInclusive<usize> {
    let max = options.size("max_limit");
    options.size("min_limit").min(max)..=max
}
