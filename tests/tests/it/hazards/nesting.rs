//! A protected function may call another with the same name.

use cb_core::{Breaker, Outcome, State, circuit_breaker};
use cb_tests::{Answer, Error, Script, breaker, millis, now, paused, play, secs, totals};
use futures::{Stream, TryStreamExt, stream};
use tokio::time::{advance, sleep, timeout};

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

#[test]
fn a_failure_counts_once_however_deep_it_is_and_in_a_bulkhead_place_too() {
    let builder = || Breaker::builder("nesting").threshold(2);
    for breaker in [builder(), builder().max_concurrent(1)].map(|builder| builder.build().unwrap())
    {
        let fail = || {
            breaker.call(|| breaker.call(|| now(breaker.call_async(async { Err::<(), _>(()) }))))
        };
        fail().unwrap_err();
        assert_eq!((breaker.state(), totals(&breaker)), (State::Closed, [0, 1, 2, 0, 0]));
        fail().unwrap_err();
        assert_eq!(breaker.state(), State::Open);
    }
}

#[test]
fn an_outer_call_that_fails_by_itself_is_a_failure() {
    let breaker = Breaker::builder("nesting").build().unwrap();
    breaker.call(|| (breaker.call(|| Ok::<_, ()>(())), Err::<(), _>(())).1).unwrap_err();
    assert_eq!(totals(&breaker), [1, 1, 0, 0, 0]);
}

#[test]
fn an_outer_call_is_neither_retried_nor_hedged_once_an_inner_one_has_run() {
    #[circuit_breaker(name = "nesting.writes", retries = 1)]
    async fn write(script: &Script) -> Answer {
        script.answer_async().await
    }

    #[circuit_breaker(name = "nesting.writes", retries = 3, hedge = "10ms")]
    async fn write_and_wait(script: &Script) -> Answer {
        write(script).await?;
        sleep(secs(1)).await;
        Err(Error::Declined)
    }

    for (answers, result, calls) in [("S", Error::Declined, 1), ("F", Error::Down, 2)] {
        let script = Script::new(answers);
        assert_eq!((paused(write_and_wait(&script)), script.calls()), (Err(result), calls));
    }
}

#[test]
fn a_hang_in_nested_calls_is_one_failure_whoever_gives_up() {
    #[circuit_breaker(name = "nesting.hang")]
    async fn inner() -> Result<(), Error> {
        std::future::pending().await
    }

    #[circuit_breaker(name = "nesting.hang")]
    async fn outer() -> Result<(), Error> {
        inner().await
    }

    #[circuit_breaker(name = "nesting.hang", timeout = "5s")]
    async fn timed() -> Result<(), Error> {
        inner().await
    }

    paused(async {
        tokio::time::timeout(secs(5), outer()).await.unwrap_err();
        assert_eq!(breaker("nesting.hang").snapshot().failures, 1);
        timed().await.unwrap_err();
        assert_eq!(breaker("nesting.hang").snapshot().failures, 2);
    });
}

#[test]
fn an_inner_rejection_is_no_evidence_against_the_dependency() {
    let breaker =
        Breaker::builder("nesting").threshold(1).rate_limit(1, secs(3600)).build().unwrap();
    breaker.call(|| breaker.call(|| Ok::<_, ()>(()))).unwrap_err();
    assert_eq!((breaker.state(), totals(&breaker)), (State::Closed, [0, 0, 1, 0, 1]));
}

#[test]
fn an_inner_streams_failure_counts_once() {
    #[circuit_breaker(name = "nesting.streams", threshold = 9)]
    fn inner(hangs: bool) -> Result<impl Stream<Item = Result<(), Error>>, Error> {
        Ok(stream::once(async move {
            sleep(if hangs { secs(3600) } else { millis(1) }).await;
            Err(Error::Down)
        }))
    }

    #[circuit_breaker(name = "nesting.streams")]
    fn passes_on(hangs: bool) -> Result<impl Stream<Item = Result<(), Error>>, Error> {
        inner(hangs)
    }

    #[circuit_breaker(name = "nesting.streams")]
    async fn reads(hangs: bool) -> Result<Vec<()>, Error> {
        inner(hangs)?.try_collect().await
    }

    for hangs in [false, true] {
        paused(async {
            let passed_on = passes_on(hangs).unwrap().try_collect::<Vec<_>>();
            assert!(!matches!(timeout(secs(60), passed_on).await, Ok(Ok(_))));
            assert!(!matches!(timeout(secs(60), reads(hangs)).await, Ok(Ok(_))));
            let seen = breaker("nesting.streams").snapshot();
            assert_eq!((seen.calls, seen.failures), (4, 2), "hangs: {hangs}");
        });
    }
}
