//! Looking at breakers.

use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use cb_core::{Breaker, State, registry};

use super::healthy;
use crate::Bench;

pub fn cases(bench: &mut Bench) {
    let breaker = &Breaker::builder("read").register().expect("valid settings");
    bench
        .case("one breaker", 1)
        .aside("`state`", || |_| breaker.state() == State::Closed)
        .aside("`snapshot`", || |_| breaker.snapshot().state == State::Closed)
        .aside("`registry().get`", || |_| registry().get("read").is_some());

    for number in 0..1000 {
        let breaker =
            Breaker::builder(format!("dependency-{number}")).register().expect("valid settings");
        assert!(breaker.call(|| healthy(number)).is_ok());
    }
    bench
        .case("1,000 breakers", 1)
        .aside("`snapshots`", || |_| registry().snapshots().len() > 1000)
        .aside("`prometheus`", || |_| registry().prometheus().contains("dependency-999"));

    let is_done = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Relaxed) {
                black_box(registry().prometheus());
            }
        });
        bench
            .case("closed, during endless scrapes", 1)
            .aside("closure", || |n| breaker.call(|| healthy(n)).is_ok());
        is_done.store(true, Relaxed);
    });
}
