//! A healthy sync call.

use cb_core::{Breaker, Outcome, Policy, circuit_breaker};
use failsafe::CircuitBreaker;

use super::{Answer, healthy, peers};
use crate::Bench;

#[circuit_breaker(name = "closed", threshold = 5, cooldown = "30s")]
fn stated(number: u64) -> Answer {
    healthy(number)
}

#[circuit_breaker]
fn bare(number: u64) -> Answer {
    healthy(number)
}

pub fn cases(bench: &mut Bench) {
    let breaker = &Breaker::builder("closed").register().expect("valid settings");
    let policy = &Policy::builder(breaker.clone()).build().expect("valid settings");
    let (recloser, failsafe) = (&peers::recloser(), &peers::failsafe());
    for threads in [1, 2] {
        bench
            .case("sync", threads)
            .aside("no breaker", || |n| healthy(n).is_ok())
            .ours("attribute", || |n| stated(n).is_ok())
            .ours("attribute, no options", || |n| bare(n).is_ok())
            .ours("closure", || |n| breaker.call(|| healthy(n)).is_ok())
            .ours("policy", || |n| policy.call(|| healthy(n)).is_ok())
            .ours("permit", || {
                |n| {
                    let Ok(permit) = breaker.try_acquire() else { return false };
                    permit.record(if healthy(n).is_ok() {
                        Outcome::Success
                    } else {
                        Outcome::Failure
                    });
                    true
                }
            })
            .peer("failsafe", || |n| CircuitBreaker::call(failsafe, || healthy(n)).is_ok())
            .peer("recloser", || |n| recloser.call(|| healthy(n)).is_ok());
    }
}
