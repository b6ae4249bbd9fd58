use std::cell::RefCell;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use cb_core::testing::sandbox;
use cb_core::{Breaker, ErrorKind, Mode, Overrides, Policy, State, circuit_breaker, registry};
use cb_tests::{Error, Script, breaker, millis, paused, play, secs, snapshot, totals};
use futures::future::join_all;
use tokio::time::{Instant, advance, sleep};

#[test]
fn so_many_start_together_and_the_next_is_told_exactly_when_to_come_back() {
    #[circuit_breaker(name = "rate_limit.exact", threshold = 1, rate_limit = "3/s")]
    fn call() -> Result<(), Error> {
        Ok(())
    }

    paused(async {
        call().unwrap();
        advance(millis(300)).await;
        assert_eq!([call(), call()], [Ok(()), Ok(())]);
        let Err(Error::Breaker(refused)) = call() else { panic!("it ran") };
        assert_eq!(
            (refused.kind(), refused.retry_after()),
            (ErrorKind::RateLimited, Some(millis(700)))
        );
        assert!(refused.is_rejection());
        advance(millis(699)).await;
        call().unwrap_err();
        advance(millis(1)).await;
        assert_eq!([call().is_ok(), call().is_ok()], [true, false]);
        let seen = snapshot("rate_limit.exact");
        assert_eq!(
            (seen.state, seen.rejected, seen.rate_limited, seen.failures),
            (State::Closed, 3, 3, 0)
        );
    });
}

#[test]
fn the_attribute_reads_each_spelling() {
    const QUOTA: (u32, Duration) = (7, secs(2));

    #[circuit_breaker(name = "rate_limit.minute", rate_limit = "600/m")]
    fn minute() -> Result<(), Error> {
        Ok(())
    }

    #[circuit_breaker(name = "rate_limit.short", rate_limit = "5/100ms")]
    fn short() -> Result<(), Error> {
        minute()
    }

    #[circuit_breaker(name = "rate_limit.constant", rate_limit = QUOTA)]
    fn constant() -> Result<(), Error> {
        short()
    }

    constant().unwrap();
    let limits = ["minute", "short", "constant"]
        .map(|name| snapshot(&format!("rate_limit.{name}")).settings.rate_limit);
    assert_eq!(limits, [(600, secs(60)), (5, millis(100)), QUOTA].map(Some));
}

#[test]
fn no_stretch_sees_more_start_whatever_queues_retries_hedges_or_is_cancelled() {
    for seed in 0..30 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (limit, length) = (random.u32(1..20), millis(random.u64(50..1500)));
        let builder = Breaker::builder("quota").threshold(u32::MAX).rate_limit(limit, length);
        let builder =
            builder.max_concurrent(random.u32(1..40)).max_wait(millis(random.u64(0..3000)));
        let (random, starts) = (RefCell::new(random), RefCell::new(Vec::new()));
        let up_to = |most| millis(random.borrow_mut().u64(0..most));
        paused(async {
            let policy = Policy::builder(builder.build().unwrap()).retries(2).hedge(millis(200));
            let policy = policy.build().unwrap();
            let body = async || {
                starts.borrow_mut().push(Instant::now());
                let time = up_to(400);
                sleep(time).await;
                if time.as_millis() % 3 == 0 { Err(()) } else { Ok(()) }
            };
            join_all((0..400).map(async |_| {
                sleep(up_to(8000)).await;
                tokio::time::timeout(up_to(4000), policy.call_async(body)).await
            }))
            .await;
            let seen = policy.breaker().snapshot();
            assert_eq!((seen.queued, seen.in_flight), (0, 0));
        });
        let starts = starts.take();
        assert!(starts.len() > 2 * limit as usize, "seed {seed}");
        for run in starts.windows(limit as usize + 1) {
            assert!(run[limit as usize] - run[0] >= length, "seed {seed}");
        }
    }
}

#[test]
fn racing_threads_get_exactly_the_limit() {
    let breaker = Breaker::builder("quota").rate_limit(100, secs(3600)).build().unwrap();
    let ran = AtomicU32::new(0);
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                (0..500)
                    .for_each(|_| drop(breaker.call(|| Ok::<_, ()>(ran.fetch_add(1, Relaxed)))));
            });
        }
    });
    assert_eq!((ran.into_inner(), totals(&breaker)), (100, [100, 0, 0, 0, 3900]));
}

#[test]
fn queued_calls_start_in_order_and_use_the_whole_quota() {
    paused(async {
        let breaker = Breaker::builder("quota").rate_limit(2, secs(1)).max_wait(millis(2500));
        let (breaker, started) = (breaker.build().unwrap(), Instant::now());
        let calls = (0..8)
            .map(|_| breaker.call_async(async { Ok::<_, ()>(started.elapsed().as_millis()) }));
        let results: Vec<_> = join_all(calls)
            .await
            .into_iter()
            .map(|result| result.map_err(|error| (error.kind(), error.retry_after())))
            .collect();
        assert_eq!(results[..6], [0, 0, 1000, 1000, 2000, 2000].map(Ok));
        assert_eq!(results[6..], [Err((Some(ErrorKind::RateLimited), Some(millis(500)))); 2]);
    });
}

#[test]
fn a_thread_waits_for_its_turn() {
    let breaker =
        Breaker::builder("quota").rate_limit(1, millis(20)).max_wait(secs(60)).build().unwrap();
    let before = std::time::Instant::now();
    for _ in 0..3 {
        breaker.call(|| Ok::<_, ()>(())).unwrap();
    }
    assert!(before.elapsed() >= millis(40));
}

#[test]
fn a_call_that_something_else_refuses_uses_none_of_the_quota() {
    let _sandbox = sandbox();
    let breaker =
        Breaker::builder("quota").rate_limit(2, secs(3600)).max_concurrent(1).build().unwrap();
    let place = breaker.try_acquire().unwrap();
    assert_eq!(breaker.try_acquire().unwrap_err().kind(), ErrorKind::Saturated);
    place.cancel();
    breaker.set_mode(Mode::ForcedOpen);
    assert_eq!(breaker.try_acquire().unwrap_err().kind(), ErrorKind::Open);
    breaker.reset();
    play(&breaker, "S");
    assert_eq!(breaker.try_acquire().unwrap_err().kind(), ErrorKind::RateLimited);
}

#[test]
fn each_key_has_its_own_limit_which_no_eviction_or_full_table_lifts() {
    #[circuit_breaker(name = "rate_limit.keyed", key = key, max_keys = 2, rate_limit = "1/10s")]
    fn call(key: &str, script: &Script) -> Result<usize, Error> {
        script.answer()
    }

    let (sandbox, script) = (sandbox(), Script::new("S"));
    assert_eq!(["a", "b", "a"].map(|key| call(key, &script).is_ok()), [true, true, false]);
    sandbox.advance(secs(5));
    assert_eq!(["c", "c", "a"].map(|key| call(key, &script).is_ok()), [true, false, false]);
    sandbox.advance(secs(6));
    assert!(call("c", &script).is_err(), "it has a breaker by now, and started a call 6 s ago");
    assert!(breaker("rate_limit.keyed").get_keyed("c").is_some());
}

#[test]
fn ready_waits_for_room() {
    paused(async {
        let breaker = Breaker::builder("quota").rate_limit(1, secs(4)).build().unwrap();
        let started = Instant::now();
        play(&breaker, "S");
        breaker.ready().await;
        assert_eq!(started.elapsed(), secs(4));
        play(&breaker, "S");
    });
}

#[test]
fn raising_the_limit_wakes_its_queue() {
    #[circuit_breaker(name = "quota", rate_limit = "1/m", max_wait = "2m")]
    async fn call() -> Result<(), Error> {
        Ok(())
    }

    paused(async {
        let started = Instant::now();
        let raise = async {
            sleep(secs(2)).await;
            let overrides = Overrides::from_vars("CB_", [("CB_QUOTA_RATE_LIMIT", "100/s")]);
            registry().apply(overrides.unwrap()).unwrap();
        };
        let (results, ()) = futures::join!(join_all([call(), call(), call()]), raise);
        assert_eq!((results, started.elapsed()), (vec![Ok(()), Ok(()), Ok(())], secs(2)));
    });
}
