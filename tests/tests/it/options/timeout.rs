use cb_core::testing::sandbox;
use cb_core::{ErrorKind, Outcome, circuit_breaker};
use cb_tests::{Answer, Error, async_ways, kind, millis, secs, snapshot, totals};
use tokio::time::Instant;

#[test]
fn a_timeout_is_a_failure_whatever_classify_says() {
    async_ways!([threshold = 2], [timeout = secs(2), classify = |_: &Answer| Outcome::Success])
        .check(async |way| {
            let started = Instant::now();
            assert_eq!(way.run("SHHS").await, "Stto");
            assert_eq!(started.elapsed(), secs(4));
            assert_eq!(
                (totals(&way.breaker), way.breaker.snapshot().timeouts),
                ([1, 2, 0, 0, 1], 2)
            );
        });
}

#[test]
fn each_attempt_gets_the_whole_timeout() {
    async_ways!([], [timeout = secs(2), retries = 2, backoff = secs(0)]).check(async |way| {
        let started = Instant::now();
        assert_eq!(way.attempts("HHS").await, ('S', 3));
        assert_eq!((started.elapsed(), way.breaker.snapshot().timeouts), (secs(4), 2));
    });
}

#[test]
fn the_deadline_covers_every_attempt() {
    async_ways!([], [timeout = secs(2), deadline = secs(5), retries = 9, backoff = secs(0)]).check(
        async |way| {
            let started = Instant::now();
            assert_eq!(way.attempts("H").await, ('t', 3));
            assert_eq!(started.elapsed(), secs(5));
        },
    );
}

#[test]
fn a_backoff_that_would_cross_the_deadline_is_skipped() {
    async_ways!([], [deadline = millis(900), retries = 1, backoff = secs(2)]).check(async |way| {
        let started = Instant::now();
        assert_eq!(way.attempts("FS").await, ('F', 1));
        assert_eq!(started.elapsed(), secs(0));
    });
}

#[test]
fn a_deadline_that_ends_in_the_queue_is_saturation() {
    async_ways!([max_concurrent = 1, max_wait = secs(60)], [deadline = secs(2)]).check(
        async |way| {
            let (started, _place) = (Instant::now(), way.breaker.try_acquire().unwrap());
            assert_eq!(way.attempts("S").await, ('s', 0));
            assert_eq!((started.elapsed(), totals(&way.breaker)), (secs(2), [0, 0, 0, 0, 1]));
        },
    );
}

#[tokio::test(start_paused = true)]
async fn a_timeout_that_opens_the_circuit_asks_for_no_retry() {
    #[circuit_breaker(name = "timeout.opens", threshold = 1, timeout = "1s", retries = 3)]
    async fn hang() -> Result<(), Error> {
        std::future::pending().await
    }

    let _sandbox = sandbox();
    assert_eq!(kind(&hang().await), Some(ErrorKind::TimedOut));
    let snapshot = snapshot("timeout.opens");
    assert_eq!((snapshot.timeouts, snapshot.retries, snapshot.rejected), (1, 0, 0));
}

#[tokio::test(start_paused = true)]
async fn a_timeout_of_years_is_not_cut_short() {
    #[circuit_breaker(timeout = "20years")]
    async fn slow() -> Result<(), Error> {
        tokio::time::sleep(secs(86_400 * 365 * 2)).await;
        Ok(())
    }

    let _sandbox = sandbox();
    assert_eq!(slow().await, Ok(()));
}
