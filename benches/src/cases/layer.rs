//! One call through the tower layer, readiness included, beside the other tower breakers.

use std::future::{Ready, ready};
use std::time::Duration;

use cb_core::{Breaker, Window};
use cb_middleware::BreakerLayer;
use tower::{Layer, Service, service_fn};

use super::peers::{self, COOLDOWN, WINDOW, through};
use super::{Answer, healthy};
use crate::{Bench, Case};

/// The call that fails, which opens a circuit when it is repeated.
const FAILING: u64 = u64::MAX;

fn body(number: u64) -> Ready<Answer> {
    ready(healthy(number))
}

#[derive(Clone, Copy, PartialEq)]
enum Circuit {
    Closed,
    Open,
}

impl Circuit {
    /// Brings `service` into this state, and gives a caller that expects it.
    fn caller(self, mut service: impl Service<u64>) -> impl FnMut(u64) -> bool {
        while self == Self::Open && through(&mut service, 0).is_ok() {
            (0..200).for_each(|_| drop(through(&mut service, FAILING)));
        }
        move |number| through(&mut service, number).is_ok() == (self == Self::Closed)
    }
}

fn ours(case: &mut Case<'_>, name: &str, window: Window, circuit: Circuit) {
    let builder = Breaker::builder(name).failure_rate(50.0).window(window).cooldown(COOLDOWN);
    let breaker = builder.register().expect("valid settings");
    let timed = BreakerLayer::builder(breaker.clone()).timeout(Duration::from_secs(1));
    let (plain, timed) = (BreakerLayer::new(breaker), timed.build().expect("a valid timeout"));
    case.ours("layer", || circuit.caller(plain.layer(service_fn(body))));
    case.ours("layer with a timeout", || circuit.caller(timed.layer(service_fn(body))));
}

/// Each peer has its own kind of window, and ours is given the same.
pub fn cases(bench: &mut Bench) {
    let runtime = bench.runtime();
    let _runtime = runtime.enter();

    for (state, circuit, threads) in
        [("closed", Circuit::Closed, 1), ("closed", Circuit::Closed, 2), ("open", Circuit::Open, 1)]
    {
        let name = format!("layer {state}, count window");
        let mut case = bench.case(&name, threads);
        ours(&mut case, &name, 100.into(), circuit);
        let peer = peers::tower_resilience(None, body);
        case.peer("tower-resilience", || circuit.caller(peer.clone()));

        let name = format!("layer {state}, time window");
        let mut case = bench.case(&name, threads);
        ours(&mut case, &name, WINDOW.into(), circuit);
        for (name, clock) in peers::seatbelt_clocks() {
            let peer = peers::seatbelt_layer(&clock).layer(service_fn(body));
            case.peer(name, || circuit.caller(peer.clone()));
        }
    }
}
