//! One breaker for each key.

use std::future::ready;

use cb_core::circuit_breaker;
use layered::Service;

use super::{Answer, healthy, peers};
use crate::{Bench, drive};

#[circuit_breaker(key = host)]
fn by_text(host: &str, number: u64) -> Answer {
    healthy(number)
}

#[circuit_breaker(key = tenant)]
fn by_number(tenant: u64, number: u64) -> Answer {
    healthy(number)
}

#[circuit_breaker(key = tenant, max_keys = 100)]
fn small_table(tenant: u64) -> Answer {
    healthy(tenant)
}

#[circuit_breaker(key = tenant, max_keys = 10_000)]
fn large_table(tenant: u64) -> Answer {
    healthy(tenant)
}

pub fn cases(bench: &mut Bench) {
    let runtime = bench.runtime();
    let _runtime = runtime.enter();
    for (keys, threads) in [(10, 1), (10, 2), (10_000, 1)] {
        let hosts: &[_] =
            &(0..keys).map(|key| format!("host-{key}.example:443")).collect::<Vec<_>>();
        let mut case = bench.case(&format!("{keys} keys"), threads);
        case.ours("`&str` key", || {
            let mut hosts = hosts.iter().cycle();
            move |n| hosts.next().is_some_and(|host| by_text(host, n).is_ok())
        });
        case.ours("integer key", || |n| by_number(n % keys, n).is_ok());
        for (name, clock) in peers::seatbelt_clocks() {
            let seatbelt = &peers::seatbelt_keyed(&clock, keys, |n| ready(healthy(n)));
            case.peer(name, || |n| drive(seatbelt.execute(n)).is_ok());
        }
    }
    let new_key = || fastrand::u64(..u64::MAX);
    bench
        .case("a new key, evicting another", 1)
        .aside("among 100", || |_| small_table(new_key()).is_ok())
        .aside("among 10,000", || |_| large_table(new_key()).is_ok());
}
