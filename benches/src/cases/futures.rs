//! A healthy async call.

use std::future::poll_fn;
use std::task::Poll;

use cb_core::{Breaker, Policy, circuit_breaker};
use failsafe::futures::CircuitBreaker;
use layered::Service;
use recloser::AsyncRecloser;

use super::{Answer, healthy, peers};
use crate::{Bench, drive, task};

/// A body that is pending once if it `WAITS`, as one that does I/O is.
pub fn body<const WAITS: bool>(number: u64) -> impl Future<Output = Answer> {
    let mut is_ready = !WAITS;
    poll_fn(move |cx| {
        if std::mem::replace(&mut is_ready, true) {
            return Poll::Ready(healthy(number));
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    })
}

/// The name of a case whose [`body`] may wait.
pub fn title(case: &str, waits: bool) -> String {
    format!("{case}, {}", if waits { "waits once" } else { "ready" })
}

#[circuit_breaker(name = "async", threshold = 5, cooldown = "30s")]
async fn stated<const WAITS: bool>(number: u64) -> Answer {
    body::<WAITS>(number).await
}

#[circuit_breaker]
async fn bare<const WAITS: bool>(number: u64) -> Answer {
    body::<WAITS>(number).await
}

pub fn cases(bench: &mut Bench) {
    let runtime = bench.runtime();
    let _runtime = runtime.enter();
    contenders::<false>(bench);
    contenders::<true>(bench);
}

fn contenders<const WAITS: bool>(bench: &mut Bench) {
    let breaker = &Breaker::builder("async").register().expect("valid settings");
    let policy = &Policy::builder(breaker.clone()).build().expect("valid settings");
    let (recloser, failsafe) = (&AsyncRecloser::from(peers::recloser()), &peers::failsafe());
    let tower = peers::tower_resilience(None, body::<WAITS>);
    let mut case = bench.case(&title("async", WAITS), 1);
    case.aside("no breaker", || |n| task(|| body::<WAITS>(n)))
        .ours("attribute", || |n| task(|| stated::<WAITS>(n)))
        .ours("attribute, no options", || |n| task(|| bare::<WAITS>(n)))
        .ours("closure", || |n| task(|| breaker.call_async(body::<WAITS>(n))))
        .ours("policy", || |n| task(|| policy.call_async(|| body::<WAITS>(n))))
        .peer("recloser", || |n| task(|| recloser.call(body::<WAITS>(n))))
        .peer("failsafe", || |n| task(|| CircuitBreaker::call(failsafe, body::<WAITS>(n))))
        .peer("tower-resilience", || {
            let mut tower = tower.clone();
            move |n| peers::through(&mut tower, n).is_ok()
        });
    for (name, clock) in peers::seatbelt_clocks() {
        let seatbelt = &peers::seatbelt(&clock, body::<WAITS>);
        case.peer(name, || |n| drive(seatbelt.execute(n)).is_ok());
    }
}
