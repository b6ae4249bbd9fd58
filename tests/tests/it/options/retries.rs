use std::cell::RefCell;

use cb_core::testing::sandbox;
use cb_core::{CallError, ErrorKind, RetryCounts, State, circuit_breaker};
use cb_tests::{Error, Script, async_ways, millis, now, paused, secs, totals, ways};
use tokio::time::{Instant, advance};

#[test]
fn the_first_success_or_the_last_failure_is_returned() {
    ways!([], [retries = 2, backoff = millis(1)]).check(async |way| {
        assert_eq!(way.call(&Script::new("FFS")).await, Ok(3));
        assert_eq!(way.attempts("FFDS").await, ('D', 3));
        assert_eq!((totals(&way.breaker), way.breaker.snapshot().retries), ([1, 5, 0, 0, 0], 4));
    });
}

#[test]
fn backoff_doubles_up_to_its_limit_with_jitter_of_up_to_half() {
    #[circuit_breaker(threshold = 1000, retries = 5, backoff = "1s", max_backoff = "6s")]
    async fn fail(times: &RefCell<Vec<Instant>>) -> Result<(), Error> {
        times.borrow_mut().push(Instant::now());
        Err(Error::Down)
    }

    paused(async {
        let mut first_pauses = Vec::new();
        for _ in 0..20 {
            let times = RefCell::default();
            fail(&times).await.unwrap_err();
            let pauses: Vec<_> = times.take().windows(2).map(|pair| pair[1] - pair[0]).collect();
            assert_eq!(pauses.len(), 5);
            for (pause, step) in pauses.iter().zip([1, 2, 4, 6, 6].map(secs)) {
                assert!((step / 2..=step + millis(1)).contains(pause), "{pause:?} for {step:?}");
            }
            first_pauses.push(pauses[0]);
        }
        assert!(first_pauses.iter().any(|pause| *pause != first_pauses[0]));
    });
}

#[test]
fn the_default_backoff_is_a_tenth_of_a_second() {
    async_ways!([], [retries = 1]).check(async |way| {
        let started = Instant::now();
        way.attempts("FS").await;
        assert!((millis(50)..=millis(101)).contains(&started.elapsed()));
    });
}

#[test]
fn each_attempt_starts_from_fresh_arguments() {
    #[circuit_breaker(retries = 2, backoff = "0s")]
    fn push(mut items: Vec<u8>, mut count: u8, script: &Script) -> Result<(Vec<u8>, u8), Error> {
        items.push(1);
        count += 1;
        script.answer().map(|_| (items, count))
    }

    #[circuit_breaker(retries = 2, backoff = "0s")]
    async fn push_async(mut items: Vec<u8>, script: &Script) -> Result<Vec<u8>, Error> {
        items.push(1);
        script.answer_async().await.map(|_| items)
    }

    let _sandbox = sandbox();
    assert_eq!(push(vec![0], 0, &Script::new("FFS")), Ok((vec![0, 1], 1)));
    assert_eq!(now(push_async(vec![0], &Script::new("FFS"))), Ok(vec![0, 1]));
}

#[test]
fn retry_if_picks_the_failures_to_retry() {
    let ways = ways!(
        [],
        [
            retries = 3,
            backoff = secs(0),
            retry_if = |cause: CallError<&Error>| cause.into_inner() == Some(&Error::Down)
        ]
    );
    ways.check(async |way| assert_eq!(way.attempts("FDS").await, ('D', 2)));
}

#[test]
fn retry_if_sees_timeouts() {
    let ways = async_ways!(
        [],
        [
            timeout = secs(1),
            retries = 3,
            retry_if = |cause: CallError<&Error>| cause.kind() == Some(ErrorKind::TimedOut)
        ]
    );
    ways.check(async |way| assert_eq!(way.attempts("HFS").await, ('F', 2)));
}

#[test]
fn counting_calls_feeds_the_circuit_only_the_last_attempt() {
    ways!([threshold = 2], [retries = 2, backoff = secs(0), retry_counts = "calls" => RetryCounts::Calls]).check(
        async |way| {
            assert_eq!(way.attempts("FFS").await, ('S', 3));
            assert_eq!(way.attempts("F").await, ('F', 3));
            assert_eq!(way.breaker.snapshot().consecutive_failures, 1);
            assert_eq!(way.attempts("F").await, ('F', 3));
            assert_eq!((way.breaker.state(), totals(&way.breaker)), (State::Open, [1, 8, 0, 0, 0]));
            advance(secs(30)).await;
            assert_eq!(way.attempts("FS").await, ('F', 1), "a probe is never retried");
            assert_eq!(way.breaker.state(), State::Open);
        },
    );
}

#[test]
fn counting_calls_loses_no_failure_when_the_caller_gives_up_in_a_backoff() {
    async_ways!([threshold = 1], [retries = 1, retry_counts = "calls" => RetryCounts::Calls])
        .check(async |way| {
            tokio::time::timeout(millis(10), way.attempts("FS")).await.unwrap_err();
            assert_eq!((way.breaker.state(), totals(&way.breaker)), (State::Open, [0, 1, 0, 0, 0]));
        });
}
