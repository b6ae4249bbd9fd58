//! A breaker with a timeout and retries, and with a hedge.

use std::time::Duration;

use cb_core::{Breaker, Policy, circuit_breaker};
use layered::Service;

use super::futures::{body, title};
use super::{Answer, peers};
use crate::{Bench, task};

const SECOND: Duration = Duration::from_secs(1);

#[circuit_breaker(name = "chain", threshold = 5, timeout = SECOND, retries = 2)]
async fn retried<const WAITS: bool>(number: u64) -> Answer {
    body::<WAITS>(number).await
}

#[circuit_breaker(name = "chain", hedge = SECOND)]
async fn hedged<const WAITS: bool>(number: u64) -> Answer {
    body::<WAITS>(number).await
}

pub fn cases(bench: &mut Bench) {
    let runtime = bench.runtime();
    let _runtime = runtime.enter();
    contenders::<false>(bench);
    contenders::<true>(bench);
}

fn contenders<const WAITS: bool>(bench: &mut Bench) {
    let builder = Policy::builder(Breaker::builder("chain").register().expect("valid settings"));

    let policy = &builder.clone().timeout(SECOND).retries(2).build().expect("valid settings");
    let mut case = bench.case(&title("timeout and retries", WAITS), 1);
    case.ours("attribute", || |n| task(|| retried::<WAITS>(n)))
        .ours("policy", || |n| task(|| policy.call_async(|| body::<WAITS>(n))));
    for (name, clock) in peers::seatbelt_clocks() {
        let seatbelt = &peers::seatbelt_chain(&clock, body::<WAITS>);
        case.peer(name, || |n| task(|| seatbelt.execute(n)));
    }

    let policy = &builder.hedge(SECOND).build().expect("valid settings");
    // The hedge's timer is boxed once the first attempt waits.
    let mut case = bench.case(&title("hedge", WAITS), 1).allocating(WAITS);
    case.ours("attribute", || |n| task(|| hedged::<WAITS>(n)))
        .ours("policy", || |n| task(|| policy.call_async(|| body::<WAITS>(n))));
    for (name, clock) in peers::seatbelt_clocks() {
        let seatbelt = &peers::seatbelt_hedge(&clock, body::<WAITS>);
        case.peer(name, || |n| task(|| seatbelt.execute(n)));
    }
}
