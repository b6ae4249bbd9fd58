//! Time in our own queue is no fault of the dependency's, and no queue outlasts its reason.

use std::cell::Cell;
use std::time::Duration;

use cb_core::{Breaker, ErrorKind, Outcome, Policy, State, circuit_breaker};
use cb_tests::{
    Error, Script, async_ways, breaker, kind, letter, millis, paused, play, secs, totals,
};
use futures::future::join_all;
use tokio::time::{Instant, sleep};

async fn work(time: Duration) -> Result<(), Error> {
    sleep(time).await;
    Ok(())
}

/// How many succeed, of a call every 50 ms for a minute.
async fn served<F: Future<Output = bool>>(call: impl Fn() -> F) -> usize {
    let calls = (0..1200).map(async |number| {
        sleep(millis(50 * number)).await;
        call().await
    });
    join_all(calls).await.into_iter().filter(|&served| served).count()
}

#[test]
fn a_deadline_spent_in_the_queue_opens_nothing_and_wastes_no_place() {
    #[circuit_breaker(
        name = "queueing.deadline",
        max_concurrent = 1,
        max_wait = "1s",
        deadline = "1s"
    )]
    async fn annotated(time: Duration) -> Result<(), Error> {
        work(time).await
    }

    for time in [millis(100), millis(130), millis(600)] {
        let by_policy = |deadline: Option<Duration>| {
            paused(async {
                let mut builder = Policy::builder(breaker("queueing.deadline"));
                if let Some(deadline) = deadline {
                    builder = builder.deadline(deadline);
                }
                let policy = builder.build().unwrap();
                let served = served(async || policy.call_async(|| work(time)).await.is_ok()).await;
                (served, policy.breaker().snapshot().transitions.total())
            })
        };
        let by_attribute = paused(async {
            let served = served(async || annotated(time).await.is_ok()).await;
            (served, breaker("queueing.deadline").snapshot().transitions.total())
        });
        let (possible, _) = by_policy(None);
        for (served, transitions) in [by_attribute, by_policy(Some(secs(1)))] {
            assert_eq!(transitions, 0, "{time:?}");
            assert!(served * 100 >= possible * 95, "{served} of {possible} at {time:?}");
        }
    }
}

#[test]
fn a_hang_behind_a_queue_and_a_deadline_still_opens_the_circuit() {
    async_ways!([threshold = 5, max_concurrent = 1, max_wait = secs(1)], [deadline = secs(1)])
        .check(async |way| {
            served(async || way.run("H").await == "S").await;
            assert!(way.breaker.snapshot().transitions.count(State::Closed, State::Open) > 0);
        });
}

#[test]
fn queued_tasks_leave_as_soon_as_the_circuit_opens() {
    async_ways!([threshold = 1, max_concurrent = 2, max_wait = secs(60)]).check(async |way| {
        let [_hung, failing] = [(); 2].map(|()| way.breaker.try_acquire().unwrap());
        let started = Instant::now();
        let (results, ()) = tokio::join!(join_all([(); 5].map(|()| way.run("S"))), async {
            sleep(secs(1)).await;
            failing.record(Outcome::Failure);
        });
        assert_eq!((results.concat().as_str(), started.elapsed()), ("ooooo", secs(1)));
    });
}

#[test]
fn a_queued_thread_leaves_as_soon_as_the_circuit_opens() {
    let breaker =
        Breaker::builder("queueing").max_concurrent(1).max_wait(secs(3600)).build().unwrap();
    let _hung = breaker.try_acquire().unwrap();
    std::thread::scope(|scope| {
        let queued = scope.spawn(|| breaker.call(|| Ok::<_, ()>(())));
        cb_tests::eventually(|| breaker.snapshot().queued == 1);
        breaker.set_mode(cb_core::Mode::ForcedOpen);
        assert_eq!(queued.join().unwrap().unwrap_err().kind(), Some(ErrorKind::Open));
    });
}

#[test]
fn a_runtime_with_no_timer_rejects_what_it_cannot_queue() {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let builder = || Breaker::builder("queueing").max_wait(secs(3600));
    for (builder, kind) in [
        (builder().max_concurrent(1), ErrorKind::Saturated),
        (builder().rate_limit(1, secs(60)), ErrorKind::RateLimited),
    ] {
        let breaker = builder.build().unwrap();
        let _first = breaker.try_acquire().unwrap();
        let refused = runtime.block_on(breaker.call_async(async { Ok::<_, ()>(()) }));
        assert_eq!(refused.unwrap_err().kind(), Some(kind));
    }
}

#[test]
fn callers_with_one_hint_come_back_spread_out_and_never_early() {
    async_ways!([threshold = 1000], [retries = 1, classify = come_back_in_2_s]).check(
        async |way| {
            let started = Instant::now();
            let mut waits = join_all((0..100).map(async |_| {
                assert_eq!(way.attempts("FS").await, ('S', 2));
                started.elapsed()
            }))
            .await;
            waits.sort();
            assert!(waits[0] >= secs(2) && waits[99] <= secs(3), "{waits:?}");
            assert!(waits.windows(30).all(|run| run[29] > run[0] + millis(50)), "{waits:?}");
        },
    );
}

#[test]
fn the_spread_of_a_hint_stays_within_the_deadline() {
    async_ways!(
        [threshold = 1000],
        [retries = 1, deadline = millis(2100), classify = come_back_in_2_s]
    )
    .check(async |way| {
        for result in join_all((0..50).map(|_| way.attempts("FS"))).await {
            assert_eq!(result, ('S', 2));
        }
    });
}

fn come_back_in_2_s(result: &cb_tests::Answer) -> Outcome {
    if result.is_ok() { Outcome::Success } else { Outcome::RetryAfter(secs(2)) }
}

#[tokio::test]
async fn blocking_past_a_timeout_is_seen_on_the_real_clock() {
    let policy = Policy::builder(Breaker::builder("blocks").build().unwrap()).timeout(millis(5));
    let policy = policy.build().unwrap();
    let body = async || (std::thread::sleep(millis(40)), Ok::<_, Error>(7)).1;
    assert_eq!(policy.call_async(body).await, Ok(7));
    assert_eq!(totals(policy.breaker()), [0, 1, 0, 0, 0]);
}

#[test]
fn a_cancelled_permit_is_no_evidence_and_frees_its_place() {
    let breaker = Breaker::builder("cancel").threshold(1).max_concurrent(1).build().unwrap();
    for _ in 0..5 {
        breaker.try_acquire().unwrap().cancel();
    }
    play(&breaker, "S");
    assert_eq!(totals(&breaker), [1, 0, 0, 5, 0]);
    assert_eq!(letter(&breaker.call(|| Script::new("S").answer()).map_err(Into::into)), 'S');
}

#[test]
fn a_queue_with_a_deadline_follows_a_dependency_that_slows_down() {
    paused(async {
        let builder = Breaker::builder("queueing").threshold(5).max_concurrent(1).max_wait(secs(1));
        let policy = Policy::builder(builder.build().unwrap()).deadline(secs(1)).build().unwrap();
        served(async || policy.call_async(|| work(millis(100))).await.is_ok()).await;
        let served = served(async || policy.call_async(|| work(millis(400))).await.is_ok()).await;
        assert!(served >= 140, "{served} of 150");
        assert_eq!(policy.breaker().snapshot().transitions.total(), 0);
    });
}

#[test]
fn one_hang_does_not_close_the_queue_to_later_calls() {
    #[circuit_breaker(name = "queueing.hang", max_concurrent = 1, max_wait = "1s", deadline = "1s")]
    async fn call(time: Duration) -> Result<(), Error> {
        work(time).await
    }

    paused(async {
        let results = join_all([call(millis(5)), call(secs(60))]).await;
        assert_eq!(kind(&results[1]), Some(ErrorKind::TimedOut));
        let results = join_all((0..50).map(|_| call(millis(10)))).await;
        assert!(results.iter().all(Result::is_ok), "{results:?}");
    });
}

#[test]
fn a_hedge_or_retry_is_not_blamed_for_its_calls_time_in_the_queue() {
    #[circuit_breaker(
        name = "queueing.later",
        threshold = 9,
        max_concurrent = 2,
        max_wait = "1s",
        deadline = "1s",
        hedge = "50ms"
    )]
    async fn hedged() -> Result<(), Error> {
        work(millis(200)).await
    }

    #[circuit_breaker(name = "queueing.later", deadline = "1s", retries = 1, backoff = "0s")]
    async fn retried(has_failed: &Cell<bool>) -> Result<(), Error> {
        if has_failed.replace(true) { work(millis(200)).await } else { Err(Error::Down) }
    }

    for (is_hedged, failures) in [(true, 0), (false, 1)] {
        paused(async {
            let breaker = breaker("queueing.later");
            let places = [(); 2].map(|()| breaker.try_acquire().unwrap());
            let leave = async {
                sleep(millis(850)).await;
                places.map(cb_core::Permit::cancel)
            };
            let call =
                async { if is_hedged { hedged().await } else { retried(&Cell::new(false)).await } };
            assert_eq!(kind(&futures::join!(call, leave).0), Some(ErrorKind::TimedOut));
            let seen = breaker.snapshot();
            assert_eq!((seen.hedges + seen.retries, seen.failures), (1, failures));
        });
    }
}
