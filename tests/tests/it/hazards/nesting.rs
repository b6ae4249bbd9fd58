//! A protected function may call another with the same name.

use cb_core::{Breaker, Outcome, State, circuit_breaker};
use cb_tests::{Error, breaker, millis, now, paused, play, secs, totals};
use tokio::time::{advance, sleep};

#[circuit_breaker(name = "nesting.probe")]
fn countdown(depth: u8) -> Result<(), Error> {
    if depth == 0 { Ok(()) } else { countdown(depth - 1) }
}

#[circuit_breaker(name = "nesting.probe")]
async fn after_a_wait() -> Result<(), Error> {
    sleep(millis(10)).await;
    countdown(1)
}

async fn half_open(name: &str) -> Breaker {
    play(&breaker(name), "FFFFF");
    advance(secs(30)).await;
    breaker(name)
}

#[test]
fn calls_inside_a_probe_share_its_slot_and_are_recorded() {
    paused(async {
        let breaker = half_open("nesting.probe").await;
        assert_eq!(countdown(3), Ok(()));
        assert_eq!((breaker.state(), totals(&breaker)), (State::Closed, [4, 5, 0, 0, 0]));
    });
}

#[test]
fn a_waiting_probe_shares_its_permit_with_its_own_calls_and_no_others_on_the_thread() {
    paused(async {
        let breaker = half_open("nesting.probe").await;
        let (probe, bystander) = tokio::join!(biased; after_a_wait(), async { countdown(0) });
        assert!(probe.is_ok() && bystander.is_err());
        assert_eq!((breaker.state(), totals(&breaker)), (State::Closed, [3, 5, 0, 0, 1]));
    });
}

#[test]
fn calls_inside_a_bulkhead_place_share_it_even_across_another_breaker() {
    let [db, cache] =
        ["db", "cache"].map(|name| Breaker::builder(name).max_concurrent(1).build().unwrap());
    let inner = || now(db.call_async(async { Ok::<_, Error>(7) }));
    assert_eq!(db.call(|| cache.call(inner)), Ok(7));
    assert_eq!([totals(&db), totals(&cache)], [[2, 0, 0, 0, 0], [1, 0, 0, 0, 0]]);
}

#[test]
fn a_panic_leaves_the_thread_outside_the_permit() {
    let db = Breaker::builder("db").max_concurrent(1).build().unwrap();
    let panics = || db.call(|| -> Result<(), Error> { std::panic::resume_unwind(Box::new(())) });
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(panics)).unwrap_err();
    let place = db.try_acquire().unwrap();
    assert!(db.try_acquire().is_err());
    place.record(Outcome::Success);
}

#[test]
fn nested_calls_get_through_a_ramp_up() {
    #[circuit_breaker(name = "nesting.ramp", ramp_up = "10s")]
    fn countdown(depth: u8) -> Result<(), Error> {
        if depth == 0 { Ok(()) } else { countdown(depth - 1) }
    }

    paused(async {
        let breaker = half_open("nesting.ramp").await;
        for _ in 0..1100 {
            let _ = countdown(1);
            advance(millis(10)).await;
        }
        assert_eq!((breaker.state(), breaker.snapshot().failures), (State::Closed, 5));
    });
}

#[test]
fn outside_a_probe_a_ramp_up_and_a_bulkhead_each_nested_call_counts() {
    let watched = Breaker::builder("nesting.watched").slow_call(secs(100)).build().unwrap();
    assert!(watched.call(|| watched.call(|| Ok::<_, Error>(()))).is_ok());
    assert_eq!(watched.snapshot().successes, 2);
}
