//! The trip rules other than a streak.

use std::future::ready;
use std::time::Duration;

use cb_core::circuit_breaker;
use failsafe::CircuitBreaker;
use layered::Service;

use super::{Answer, Error, flaky, healthy, is_unlucky, peers};
use crate::{Bench, drive};

#[circuit_breaker(failure_rate = "50%", window = 100)]
fn window_100(number: u64) -> Answer {
    flaky(number)
}

#[circuit_breaker(failure_rate = "90%", window = 10)]
fn window_10(number: u64) -> Answer {
    flaky(number)
}

#[circuit_breaker(failure_rate = "50%", window = 1_000_000)]
fn window_million(number: u64) -> Answer {
    flaky(number)
}

#[circuit_breaker(failure_rate = "50%", window = peers::WINDOW)]
fn time_window(number: u64) -> Answer {
    healthy(number)
}

#[circuit_breaker(threshold = 5, slow_call = "1s")]
fn slow_call(number: u64) -> Answer {
    healthy(number)
}

fn as_intended(number: u64, answer: &Answer) -> bool {
    if is_unlucky(number) { matches!(answer, Err(Error::Down)) } else { answer.is_ok() }
}

pub fn cases(bench: &mut Bench) {
    let runtime = bench.runtime();
    let _runtime = runtime.enter();
    let (recloser, failsafe) = (&peers::recloser(), &peers::failsafe_timed());
    let tower = peers::tower_resilience(Some(Duration::from_secs(1)), |n| ready(healthy(n)));
    for threads in [1, 2] {
        let mut case = bench.case("rate rule, 10% failures", threads);
        case.ours("window of 100", || |n| as_intended(n, &window_100(n)));
        if threads == 1 {
            case.ours("window of 10", || |n| as_intended(n, &window_10(n)));
            case.ours("window of 1,000,000", || |n| as_intended(n, &window_million(n)));
        }
        case.peer("recloser", || {
            |n| match recloser.call(|| flaky(n)) {
                Ok(_) => !is_unlucky(n),
                Err(error) => matches!(error, recloser::Error::Inner(_)),
            }
        });

        let mut case = bench.case("time window", threads);
        case.ours("attribute", || |n| time_window(n).is_ok());
        case.peer("failsafe", || |n| failsafe.call(|| healthy(n)).is_ok());
        for (name, clock) in peers::seatbelt_clocks() {
            let seatbelt = &peers::seatbelt(&clock, |n| ready(healthy(n)));
            case.peer(name, || |n| drive(seatbelt.execute(n)).is_ok());
        }

        bench.case("slow_call", threads).ours("attribute", || |n| slow_call(n).is_ok()).peer(
            "tower-resilience",
            || {
                let mut tower = tower.clone();
                move |n| peers::through(&mut tower, n).is_ok()
            },
        );
    }
}
