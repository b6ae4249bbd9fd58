use std::cell::RefCell;
use std::sync::RwLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::thread;

use cb_core::call::Attempt;
use cb_core::testing::sandbox;
use cb_core::{Breaker, ErrorKind, Outcome, State, circuit_breaker};
use cb_tests::{
    Error, Script, async_ways, breaker, eventually, kind, letter, millis, paused, poll, secs,
    totals, ways,
};
use futures::FutureExt;
use futures::future::join_all;
use tokio::time::{Instant, sleep, timeout};

#[test]
fn saturation_is_a_rejection_that_never_opens_the_circuit() {
    ways!([threshold = 1, max_concurrent = 2]).check(async |way| {
        let _first = way.breaker.try_acquire().unwrap();
        let second = way.breaker.try_acquire().unwrap();
        assert_eq!(way.run("SSS").await, "sss");
        let error = way.breaker.try_acquire().unwrap_err();
        assert!(error.is_rejection() && error.retry_after().unwrap() > secs(0));
        second.record(Outcome::Success);
        assert_eq!(way.run("SS").await, "SS");
        assert_eq!((way.breaker.state(), totals(&way.breaker)), (State::Closed, [3, 0, 0, 0, 4]));
    });
}

#[test]
fn of_200_threads_on_a_hung_dependency_ten_are_stuck_and_the_rest_return() {
    #[circuit_breaker(name = "bulkhead.hung", max_concurrent = 10)]
    fn call(dependency: &RwLock<()>) -> Result<(), Error> {
        drop(dependency.read());
        Ok(())
    }

    let sandbox = sandbox();
    let (dependency, returned) = (RwLock::new(()), AtomicU32::new(0));
    thread::scope(|scope| {
        let _hang = dependency.write();
        for _ in 0..200 {
            scope.spawn(|| {
                sandbox.join();
                returned.fetch_add(
                    (kind(&call(&dependency)) == Some(ErrorKind::Saturated)).into(),
                    Relaxed,
                );
            });
        }
        eventually(|| returned.load(Relaxed) == 190);
        assert_eq!(breaker("bulkhead.hung").snapshot().in_flight, 10);
    });
    assert_eq!(totals(&breaker("bulkhead.hung")), [10, 0, 0, 0, 190]);
}

#[test]
fn tasks_get_places_first_in_first_out() {
    #[circuit_breaker(max_concurrent = 1, max_wait = "1m")]
    async fn work(number: u64, order: &RefCell<Vec<u64>>) -> Result<(), Error> {
        order.borrow_mut().push(number);
        sleep(millis(100)).await;
        Ok(())
    }

    let order = &RefCell::default();
    paused(join_all([3, 0, 4, 2, 1, 100].map(|number| async move {
        sleep(millis(number)).await;
        work(number, order).await.unwrap();
    })));
    assert_eq!(order.take(), [0, 1, 2, 3, 4, 100]);
}

#[test]
fn threads_get_places_first_in_first_out() {
    let breaker = &Breaker::builder("queue").max_concurrent(1).max_wait(secs(60)).build().unwrap();
    let script = &Script::new("S");
    thread::scope(|scope| {
        let place = breaker.try_acquire().unwrap();
        for number in 1..=4 {
            scope.spawn(move || assert_eq!(breaker.call(|| script.answer()), Ok(number)));
            eventually(|| breaker.snapshot().queued == number as u64);
        }
        place.record(Outcome::Success);
    });
}

#[test]
fn a_waiter_gives_up_after_max_wait() {
    ways!([max_concurrent = 1, max_wait = millis(5)]).check(async |way| {
        let place = way.breaker.try_acquire().unwrap();
        assert_eq!(way.run("S").await, "s");
        place.record(Outcome::Success);
        assert_eq!(way.run("S").await, "S");
    });
}

#[test]
fn the_full_capacity_is_back_after_waiters_time_out_are_cancelled_or_panic() {
    async_ways!([max_concurrent = 2, max_wait = secs(5)]).check(async |way| {
        let places = [(); 2].map(|()| way.breaker.try_acquire().unwrap());
        let (started, script) = (Instant::now(), Script::new("P"));
        assert_eq!((way.run("S").await.as_str(), started.elapsed()), ("s", secs(5)));
        timeout(secs(2), way.call(&script)).await.unwrap_err();

        let [mut dropped_with_its_place, mut panics] = [(); 2].map(|()| way.call(&script));
        assert!(
            poll(dropped_with_its_place.as_mut()).is_pending()
                && poll(panics.as_mut()).is_pending()
        );
        for place in places {
            place.record(Outcome::Success);
        }
        drop(dropped_with_its_place);
        std::panic::AssertUnwindSafe(panics).catch_unwind().await.unwrap_err();

        assert_eq!(totals(&way.breaker), [2, 1, 0, 2, 1]);
        let places = [(); 3].map(|()| way.breaker.try_acquire());
        assert_eq!(places.map(|place| place.is_ok()), [true, true, false]);
    });
}

#[test]
fn a_queued_call_is_refused_if_the_circuit_opened_meanwhile() {
    async_ways!([threshold = 1, max_concurrent = 1, max_wait = secs(5)]).check(async |way| {
        let (place, script) = (way.breaker.try_acquire().unwrap(), Script::new("S"));
        let mut queued = way.call(&script);
        assert!(poll(queued.as_mut()).is_pending());
        place.record(Outcome::Failure);
        assert_eq!((letter(&queued.await), script.calls()), ('o', 0));
        assert_eq!(way.breaker.snapshot().in_flight, 0);
    });
}

#[test]
fn a_backoff_holds_no_place() {
    async_ways!([max_concurrent = 1], [retries = 1]).check(async |way| {
        assert_eq!(tokio::join!(way.attempts("FS"), way.attempts("S")), (('S', 2), ('S', 1)));
    });
}

#[test]
fn outside_tokio_an_async_call_is_rejected_instead_of_queued() {
    let full = Breaker::builder("bulkhead.elsewhere")
        .max_concurrent(1)
        .max_wait(secs(60))
        .build()
        .unwrap();
    let _held = full.try_acquire().unwrap();
    let refused = futures::executor::block_on(full.call_async(async { Ok::<_, ()>(()) }));
    assert_eq!(refused.unwrap_err().kind(), Some(ErrorKind::Saturated));
}

#[test]
fn a_hand_driven_call_can_decline_to_queue() {
    let one =
        Breaker::builder("bulkhead.driven").max_concurrent(1).max_wait(secs(60)).build().unwrap();
    let [mut first, mut second] = [Attempt::new(&one), Attempt::new(&one)];
    assert!(first.first_step().now(&mut first).is_ok());
    assert_eq!(second.first_step().now(&mut second).unwrap_err().kind(), ErrorKind::Saturated);
}
