//! Looking at breakers.

use cb_core::{Breaker, State, registry};

use super::healthy;
use crate::Bench;

pub fn cases(bench: &mut Bench) {
    let breaker = &Breaker::builder("read").register().expect("valid settings");
    bench
        .case("one breaker", 1, 0.0)
        .aside("`state`", || |_| breaker.state() == State::Closed)
        .aside("`snapshot`", || |_| breaker.snapshot().state == State::Closed)
        .aside("`registry().get`", || |_| registry().get("read").is_some());

    for number in 0..1000 {
        let breaker =
            Breaker::builder(format!("dependency-{number}")).register().expect("valid settings");
        assert!(breaker.call(|| healthy(number)).is_ok());
    }
}
