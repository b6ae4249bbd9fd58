//! Timeout, retry and breaker together. Ours has a bulkhead too, which seatbelt lacks.

use std::future::ready;
use std::time::Duration;

use cb_core::{Breaker, Policy, circuit_breaker};
use layered::Service;

use super::futures::yielding;
use super::{Answer, healthy, peers};
use crate::{Bench, Case, drive};

#[circuit_breaker(name = "chain", timeout = "1s", retries = 2, max_concurrent = 100)]
async fn at_once(number: u64) -> Answer {
    healthy(number)
}

#[circuit_breaker(name = "chain", timeout = "1s", retries = 2)]
async fn after_a_yield(number: u64) -> Answer {
    yielding(number).await
}

pub fn cases(bench: &mut Bench) {
    let runtime = bench.runtime();
    let _runtime = runtime.enter();
    for (threads, target) in [(1, 5.0), (2, 2.0)] {
        let mut case = bench.case("timeout + retry + breaker", threads, target);
        case.ours("attribute", || |n| drive(at_once(n)).is_ok());
        contenders(&mut case, |n| ready(healthy(n)));
    }

    let mut case = bench.case("timeout + retry + breaker, future that yields", 1, 2.0);
    case.ours("attribute", || |n| drive(after_a_yield(n)).is_ok());
    contenders(&mut case, yielding);
}

fn contenders<F>(case: &mut Case<'_>, body: impl Fn(u64) -> F + Copy + Send + Sync + 'static)
where
    F: Future<Output = Answer> + Send + 'static,
{
    let policy = Policy::builder(Breaker::builder("chain").register().expect("valid settings"));
    let policy =
        &policy.timeout(Duration::from_secs(1)).retries(2).build().expect("valid settings");
    case.ours("policy", || move |n| drive(policy.call_async(|| body(n))).is_ok());
    for (name, clock) in peers::seatbelt_clocks() {
        let seatbelt = &peers::seatbelt_chain(&clock, body);
        case.peer(name, || |n| drive(seatbelt.execute(n)).is_ok());
    }
}
