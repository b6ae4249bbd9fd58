//! A healthy sync call.

use cb_core::{Breaker, Outcome, Policy, circuit_breaker};
use failsafe::CircuitBreaker;

use super::{Answer, healthy, peers};
use crate::Bench;

#[circuit_breaker(name = "closed")]
#[inline(always)]
fn protected(number: u64) -> Answer {
    healthy(number)
}

#[circuit_breaker(name = "closed")]
#[inline(never)]
fn not_inlined(number: u64) -> Answer {
    healthy(number)
}

pub fn cases(bench: &mut Bench) {
    let breaker = &Breaker::builder("closed").register().expect("valid settings");
    let policy = &Policy::builder(breaker.clone()).build().expect("valid settings");
    let (recloser, failsafe) = (&peers::recloser(), &peers::failsafe());
    for (threads, target) in [(1, 4.0), (2, 15.0), (64, 2.0)] {
        let mut case = bench.case("closed", threads, target);
        case.aside("no breaker", || |n| healthy(n).is_ok())
            .ours("attribute", || |n| protected(n).is_ok())
            .ours("attribute, function not inlined", || |n| not_inlined(n).is_ok())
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
            .peer("failsafe", || |n| CircuitBreaker::call(failsafe, || healthy(n)).is_ok());
        // With more threads than cores, recloser's spin lock makes this case take minutes.
        if threads <= 2 {
            case.peer("recloser", || |n| recloser.call(|| healthy(n)).is_ok());
        }
    }
}
