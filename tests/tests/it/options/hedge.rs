use std::cell::{Cell, RefCell};
use std::time::Duration;

use cb_core::{Breaker, Hedge, Outcome, Policy, State, circuit_breaker};
use cb_tests::{
    Error, Script, async_ways, breaker, logged, millis, paused, secs, send, snapshot, totals,
};
use futures::future::join_all;
use tokio::time::{Instant, advance, sleep, timeout};

#[test]
fn a_second_attempt_starts_after_the_delay_and_the_loser_is_no_evidence() {
    async_ways!([threshold = 1, max_concurrent = 2], [hedge = secs(5)]).check(async |way| {
        let started = Instant::now();
        assert_eq!(way.attempts("S").await, ('S', 1));
        assert_eq!(way.attempts("HS").await, ('S', 2));
        let seen = way.breaker.snapshot();
        assert_eq!((started.elapsed(), seen.hedges, seen.in_flight), (secs(5), 1, 0));
        assert_eq!(totals(&way.breaker), [2, 0, 0, 1, 0]);
    });
}

/// Each attempt takes so many milliseconds, and succeeds if that number is even.
#[circuit_breaker(name = "hedge.timed", threshold = 9, hedge = "10ms")]
async fn timed(times: &RefCell<Vec<u64>>) -> Result<u64, String> {
    let time = times.borrow_mut().remove(0);
    sleep(millis(time)).await;
    if time.is_multiple_of(2) { Ok(time) } else { Err(time.to_string()) }
}

#[test]
fn the_first_success_wins_and_a_failure_waits_for_the_other_attempt() {
    for (times, result, counted) in [
        ([30, 100], Ok(30), [1, 0, 0, 1, 0]),
        ([100, 30], Ok(30), [1, 0, 0, 1, 0]),
        ([31, 100], Ok(100), [1, 1, 0, 0, 0]),
        ([100, 31], Ok(100), [1, 1, 0, 0, 0]),
        ([31, 101], Err("101".to_owned()), [0, 2, 0, 0, 0]),
        ([101, 31], Err("101".to_owned()), [0, 2, 0, 0, 0]),
        ([3, 100], Err("3".to_owned()), [0, 1, 0, 0, 0]),
    ] {
        paused(async {
            assert_eq!(timed(&RefCell::new(times.into())).await, result);
            assert_eq!(totals(&breaker("hedge.timed")), counted, "{times:?}");
        });
    }
}

#[test]
fn there_is_no_hedge_unless_the_circuit_is_closed_and_the_bulkhead_has_room() {
    async_ways!([threshold = 1, cooldown = secs(1)], [hedge = millis(10), timeout = secs(1)])
        .check(async |way| {
            way.run("F").await;
            advance(secs(1)).await;
            assert_eq!(way.attempts("HS").await, ('t', 1));
        });
    async_ways!([max_concurrent = 1, max_wait = secs(9)], [hedge = millis(10), timeout = secs(1)])
        .check(async |way| {
            assert_eq!(way.attempts("HS").await, ('t', 1));
            assert_eq!(way.breaker.snapshot().rejected, 0);
        });
}

#[test]
fn a_dependency_that_always_hangs_opens_the_circuit() {
    async_ways!([], [hedge = millis(50), timeout = secs(1)]).check(async |way| {
        assert!(way.run("HHHHHH").await.ends_with('o'));
    });
    async_ways!([], [hedge = millis(50)]).check(async |way| {
        for _ in 0..6 {
            let _ = timeout(secs(2), way.run("H")).await;
        }
        assert!(way.breaker.snapshot().transitions.count(State::Closed, State::Open) > 0);
    });
}

#[test]
fn a_replica_that_always_loses_by_hanging_opens_its_own_circuit() {
    #[circuit_breaker(name = "hedge.replicas", key = replica)]
    async fn ask(replica: u32) -> Result<(), Error> {
        sleep(if replica == 0 { secs(3600) } else { millis(10) }).await;
        Ok(())
    }

    #[circuit_breaker(hedge = "30ms", retries = 1, backoff = "0s")]
    async fn read(next: &Cell<u32>) -> Result<(), Error> {
        ask(next.replace(1)).await
    }

    paused(async {
        for _ in 0..100 {
            read(&Cell::new(0)).await.unwrap();
        }
        let trips = |key| {
            breaker("hedge.replicas")
                .keyed(key)
                .snapshot()
                .transitions
                .count(State::Closed, State::Open)
        };
        assert!(trips("0") > 0 && trips("1") == 0);
    });
}

/// The 99th percentile and the attempts of 5,000 calls, of which 2% are ten times as slow.
fn tail_and_load(hedge: Option<Hedge>, usual: Duration, gap: Duration) -> (Duration, u64) {
    paused(async {
        let mut builder = Policy::builder(Breaker::builder("hedge").build().unwrap());
        if let Some(hedge) = hedge {
            builder = builder.hedge(hedge);
        }
        let (policy, random) =
            (builder.build().unwrap(), RefCell::new(fastrand::Rng::with_seed(1)));
        let body = || {
            let mut random = random.borrow_mut();
            let time = usual.mul_f64(0.8 + 0.4 * random.f64())
                * if random.u8(0..50) == 0 { 10 } else { 1 };
            async move {
                sleep(time).await;
                Ok::<_, Error>(())
            }
        };
        let mut times = join_all((0..5000).map(async |number| {
            sleep(gap * number).await;
            let started = Instant::now();
            policy.call_async(body).await.unwrap();
            started.elapsed()
        }))
        .await;
        times.sort();
        (times[4950], policy.breaker().snapshot().calls)
    })
}

#[test]
fn auto_cuts_the_tail_threefold_for_under_a_tenth_more_load() {
    for (usual, gap) in [(millis(20), millis(1)), (millis(100), millis(50)), (secs(2), secs(5))] {
        let ((plain, _), (hedged, attempts)) =
            (tail_and_load(None, usual, gap), tail_and_load(Some(Hedge::Auto), usual, gap));
        assert!(
            hedged * 3 <= plain && attempts < 5500,
            "{plain:?} to {hedged:?} with {attempts} attempts"
        );
    }
}

#[test]
fn each_retry_and_hedge_is_an_event_with_its_number_and_cause() {
    #[circuit_breaker(name = "hedge.logged", hedge = "1s", timeout = "2s", retries = 2)]
    async fn call(script: &Script) -> Result<usize, Error> {
        script.answer_async().await
    }

    let log = logged(|| assert_eq!(paused(send(call(&Script::new("FHHS")))), Ok(4)));
    let expected = [
        r#"INFO cb_core: retrying name="hedge.logged" attempt=2 cause="failure""#,
        r#"INFO cb_core: hedging name="hedge.logged" attempt=3 cause="slow""#,
        r#"INFO cb_core: retrying name="hedge.logged" attempt=4 cause="timeout""#,
    ];
    assert_eq!(log, expected);
}

#[test]
fn each_attempt_gets_its_own_copy_of_the_arguments() {
    #[circuit_breaker(name = "hedge.copies", hedge = "auto")]
    async fn push(mut items: Vec<u8>) -> Result<Vec<u8>, Error> {
        items.push(1);
        Ok(items)
    }

    assert_eq!(
        paused(async { (send(push(vec![0])).await, snapshot("hedge.copies").hedges) }),
        (Ok(vec![0, 1]), 0)
    );
}

#[test]
fn a_loser_that_must_not_be_repeated_rules_out_a_retry() {
    #[circuit_breaker(name = "hedge.loser", threshold = 99)]
    fn write() -> Result<(), Error> {
        Ok(())
    }

    fn classify(result: &Result<(), Error>) -> Outcome {
        if *result == Err(Error::Declined) { Outcome::NoRetry } else { Outcome::Failure }
    }

    /// Attempt `loser` fails first, as `how` says, and the other a second later.
    #[circuit_breaker(name = "hedge.loser", hedge = "10ms", retries = 1, retry_counts = "calls", classify = classify)]
    async fn call(attempts: &Cell<u32>, loser: u32, how: char) -> Result<(), Error> {
        let is_loser = attempts.replace(attempts.get() + 1) == loser;
        sleep(if is_loser { millis(50) } else { secs(1) }).await;
        match how {
            'W' if is_loser => write().and(Err(Error::Down)),
            'N' if is_loser => Err(Error::Declined),
            _ => Err(Error::Down),
        }
    }

    for (loser, (how, expected)) in [0, 1]
        .into_iter()
        .flat_map(|loser| [('F', 3), ('W', 2), ('N', 2)].map(|case| (loser, case)))
    {
        paused(async {
            let attempts = Cell::new(0);
            assert_eq!(call(&attempts, loser, how).await, Err(Error::Down));
            let streak = snapshot("hedge.loser").consecutive_failures;
            assert_eq!((attempts.get(), streak), (expected, 1), "{how} in attempt {loser}");
        });
    }
}

#[test]
fn a_hedge_that_is_refused_spends_no_budget() {
    #[circuit_breaker(
        name = "hedge.refused",
        max_concurrent = 1,
        hedge = "1ms",
        retry_budget = "1%"
    )]
    async fn call() -> Result<(), Error> {
        sleep(millis(3)).await;
        Ok(())
    }

    paused(async {
        for _ in 0..1500 {
            call().await.unwrap();
        }
        let seen = snapshot("hedge.refused");
        assert_eq!((seen.hedges, seen.retries_denied), (0, 0));
    });
}
