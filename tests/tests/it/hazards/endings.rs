//! However an async call ends, it ends once, and its body goes before its place.

use std::cell::Cell;
use std::future::{pending, poll_fn};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::{Pin, pin};
use std::task::Poll;

use cb_core::{Breaker, Policy, circuit_breaker};
use cb_tests::{Error, breaker, millis, paused, poll, totals};
use futures::FutureExt;

struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}

fn one_place() -> Breaker {
    Breaker::builder("endings").max_concurrent(1).build().unwrap()
}

fn panics_when_polled(future: Pin<&mut impl Future>) -> bool {
    catch_unwind(AssertUnwindSafe(|| poll(future))).is_err()
}

#[test]
fn a_destructor_that_panics_at_a_timeout_leaks_no_place() {
    #[circuit_breaker(name = "endings", timeout = "10ms", max_concurrent = 1)]
    async fn hang() -> Result<(), Error> {
        let _guard = OnDrop(|| panic!("in a destructor"));
        pending().await
    }

    paused(async {
        AssertUnwindSafe(hang()).catch_unwind().await.unwrap_err();
        let seen = breaker("endings").snapshot();
        assert_eq!((seen.calls, seen.in_flight), (1, 0));
    });
}

#[test]
fn a_future_that_is_polled_after_it_ended_makes_no_second_call() {
    paused(async {
        let (breaker, made) = (one_place(), Cell::new(0));
        let policy = Policy::builder(breaker.clone()).timeout(millis(10)).build().unwrap();
        let mut timed_out = pin!(policy.call_async(|| {
            made.set(made.get() + 1);
            pending::<Result<(), Error>>()
        }));
        timed_out.as_mut().await.unwrap_err();
        assert!(panics_when_polled(timed_out));

        let place = breaker.try_acquire().unwrap();
        let mut rejected = pin!(breaker.call_async(async { Ok::<_, Error>(()) }));
        rejected.as_mut().await.unwrap_err();
        place.record(cb_core::Outcome::Ignore);
        assert!(panics_when_polled(rejected));
        assert_eq!((made.get(), totals(&breaker)), (1, [0, 1, 1, 0, 1]));
    });
}

#[test]
fn a_finished_body_is_dropped_while_it_has_its_place() {
    paused(async {
        let (breaker, held_at_drop) = (one_place(), Cell::new(0));
        let body = || {
            let guard =
                OnDrop(|| held_at_drop.set(held_at_drop.get() + breaker.snapshot().in_flight));
            poll_fn(move |_| {
                let _captured = &guard;
                Poll::Ready(Ok::<_, Error>(()))
            })
        };
        breaker.call_async(body()).await.unwrap();
        Policy::builder(breaker.clone()).build().unwrap().call_async(body).await.unwrap();
        assert_eq!(held_at_drop.get(), 2);
    });
}

#[test]
fn a_panic_counts_at_once_even_if_the_future_is_kept() {
    paused(async {
        let breaker = one_place();
        let policy = Policy::builder(breaker.clone()).build().unwrap();
        let body = || poll_fn(|_| -> Poll<Result<(), Error>> { panic!("in the body") });
        let (mut direct, mut by_policy) =
            (pin!(breaker.call_async(body())), pin!(policy.call_async(body)));
        assert!(panics_when_polled(direct.as_mut()) && panics_when_polled(by_policy.as_mut()));
        assert_eq!((totals(&breaker), breaker.snapshot().in_flight), ([0, 2, 0, 0, 0], 0));
    });
}
