//! A healthy async call.

use std::future::{poll_fn, ready};
use std::task::Poll;

use cb_core::{Breaker, Policy, circuit_breaker};
use failsafe::futures::CircuitBreaker;
use layered::Service;
use recloser::AsyncRecloser;

use super::{Answer, healthy, peers};
use crate::{Bench, Case, drive, drive_as_task};

/// A body that is pending once, as one that waits for I/O is.
pub fn yielding(number: u64) -> impl Future<Output = Answer> {
    let mut polled = false;
    poll_fn(move |cx| {
        if std::mem::replace(&mut polled, true) {
            return Poll::Ready(healthy(number));
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    })
}

#[circuit_breaker(name = "async")]
async fn at_once(number: u64) -> Answer {
    healthy(number)
}

#[circuit_breaker(name = "async")]
async fn after_a_yield(number: u64) -> Answer {
    yielding(number).await
}

#[circuit_breaker(name = "async")]
async fn in_a_task(number: u64) -> Answer {
    yielding(number).await
}

pub fn cases(bench: &mut Bench) {
    let runtime = bench.runtime();
    let _runtime = runtime.enter();
    let mut case = bench.case("async, ready future", 1, 4.0);
    case.ours("attribute", || |n| drive(at_once(n)).is_ok());
    contenders(&mut case, |n| ready(healthy(n)));

    let mut case = bench.case("async, future that yields", 1, 2.0);
    case.ours("attribute", || |n| drive(after_a_yield(n)).is_ok());
    contenders(&mut case, yielding);

    tasks(&mut bench.case("async, task that yields", 1, 2.0));
}

fn tasks(case: &mut Case<'_>) {
    let breaker = &Breaker::builder("async").register().expect("valid settings");
    let policy = &Policy::builder(breaker.clone()).build().expect("valid settings");
    let (recloser, failsafe) = (&AsyncRecloser::from(peers::recloser()), &peers::failsafe());
    case.aside("no breaker", || |n| task(|| yielding(n)))
        .ours("attribute", || |n| task(|| in_a_task(n)))
        .ours("closure", || |n| task(|| breaker.call_async(yielding(n))))
        .ours("policy", || |n| task(|| policy.call_async(|| yielding(n))))
        .peer("recloser", || |n| task(|| recloser.call(yielding(n))))
        .peer("failsafe", || |n| task(|| CircuitBreaker::call(failsafe, yielding(n))));
}

/// Whether a task that makes `call` and awaits it succeeds.
#[inline]
fn task<F: Future<Output = Result<u64, E>>, E>(call: impl FnOnce() -> F) -> bool {
    drive_as_task(async { call().await.is_ok() })
}

fn contenders<F>(case: &mut Case<'_>, body: impl Fn(u64) -> F + Copy + Send + Sync + 'static)
where
    F: Future<Output = Answer> + Send + 'static,
{
    let breaker = &Breaker::builder("async").register().expect("valid settings");
    let policy = &Policy::builder(breaker.clone()).build().expect("valid settings");
    let (recloser, failsafe) = (&AsyncRecloser::from(peers::recloser()), &peers::failsafe());
    let tower = peers::tower_resilience(None, body);
    case.ours("closure", || move |n| drive(breaker.call_async(body(n))).is_ok())
        .ours("policy", || move |n| drive(policy.call_async(|| body(n))).is_ok())
        .peer("recloser", || move |n| drive(recloser.call(body(n))).is_ok())
        .peer("failsafe", || move |n| drive(CircuitBreaker::call(failsafe, body(n))).is_ok())
        .peer("tower-resilience", || {
            let mut tower = tower.clone();
            move |n| peers::through(&mut tower, n).is_ok()
        });
    for (name, clock) in peers::seatbelt_clocks() {
        let seatbelt = &peers::seatbelt(&clock, body);
        case.peer(name, || |n| drive(seatbelt.execute(n)).is_ok());
    }
}
