//! A breaker with a rate limit, beside a limiter alone and beside a limiter and a breaker.

use std::num::NonZeroU32;

use cb_core::circuit_breaker;
use failsafe::CircuitBreaker;
use governor::{Quota, RateLimiter};

use super::{Answer, Error, healthy, peers};
use crate::Bench;

#[circuit_breaker(threshold = 5, rate_limit = "1000000/ms")]
fn with_room(number: u64) -> Answer {
    healthy(number)
}

#[circuit_breaker(threshold = 5, rate_limit = "1/h")]
fn with_none(number: u64) -> Answer {
    healthy(number)
}

pub fn cases(bench: &mut Bench) {
    let billion = NonZeroU32::new(1_000_000_000).expect("it is not zero");
    let (governor, failsafe) =
        (&RateLimiter::direct(Quota::per_second(billion)), &peers::failsafe());
    bench
        .case("rate limit with room", 1)
        .ours("attribute", || |n| with_room(n).is_ok())
        .peer("governor, with no breaker", || |n| governor.check().is_ok() && healthy(n).is_ok())
        .aside("governor and failsafe", || {
            |n| governor.check().is_ok() && failsafe.call(|| healthy(n)).is_ok()
        });

    let governor = &RateLimiter::direct(Quota::per_hour(NonZeroU32::MIN));
    assert!(with_none(0).is_ok() && governor.check().is_ok());
    bench
        .case("rate limit reached", 1)
        .ours("attribute", || |n| matches!(with_none(n), Err(Error::Breaker(_))))
        .peer("governor, with no breaker", || |_| governor.check().is_err());
}
