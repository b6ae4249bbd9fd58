//! A rejected call.

use cb_core::{CallError, circuit_breaker, registry};
use failsafe::CircuitBreaker;

use super::{Answer, Error, healthy, peers};
use crate::Bench;

#[circuit_breaker(name = "open", threshold = 5, cooldown = peers::COOLDOWN)]
fn protected(number: u64) -> Answer {
    healthy(number)
}

#[circuit_breaker(name = "open", fallback = |_| Ok(u64::MAX))]
fn with_fallback(number: u64) -> Answer {
    healthy(number)
}

pub fn cases(bench: &mut Bench) {
    let breaker = &registry().get("open").expect("a declared breaker");
    let (recloser, failsafe) = (&peers::recloser(), &peers::failsafe());
    for _ in 0..200 {
        assert!(protected(u64::MAX).is_err());
        assert!(recloser.call(|| healthy(u64::MAX)).is_err());
        assert!(CircuitBreaker::call(failsafe, || healthy(u64::MAX)).is_err());
    }
    for threads in [1, 2] {
        bench
            .case("open", threads)
            .ours("attribute", || |n| matches!(protected(n), Err(Error::Breaker(_))))
            .ours("attribute with fallback", || |n| matches!(with_fallback(n), Ok(u64::MAX)))
            .ours("closure", || {
                |n| matches!(breaker.call(|| healthy(n)), Err(CallError::Breaker(_)))
            })
            .peer("recloser", || {
                |n| matches!(recloser.call(|| healthy(n)), Err(recloser::Error::Rejected))
            })
            .peer("failsafe", || {
                |n| {
                    matches!(
                        CircuitBreaker::call(failsafe, || healthy(n)),
                        Err(failsafe::Error::Rejected)
                    )
                }
            });
    }
}
