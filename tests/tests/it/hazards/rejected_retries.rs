//! Once the body has run, the caller must hear what became of it.

use std::error::Error as StdError;

use cb_core::{Mode, circuit_breaker};
use cb_tests::{
    Error, Script, async_ways, breaker, eventually, letter, millis, paused, play, secs, send,
    totals, ways,
};
use tokio::join;
use tokio::time::{Instant, sleep};

#[test]
fn a_charge_that_timed_out_never_falls_back_when_the_circuit_opens() {
    async_ways!([threshold = 2], [timeout = secs(1), retries = 3], fallback = 0).check(
        async |way| {
            let (charge, ()) = join!(way.attempts("HS"), async {
                sleep(millis(1010)).await;
                play(&way.breaker, "F");
            });
            assert_eq!((charge, way.breaker.snapshot().fallbacks), (('t', 1), 0));
        },
    );
}

#[test]
fn a_charge_that_timed_out_never_falls_back_when_the_bulkhead_fills() {
    for ways in [
        async_ways!([max_concurrent = 1], [timeout = secs(1), retries = 3], fallback = 0),
        async_ways!(
            [max_concurrent = 1, max_wait = secs(1)],
            [timeout = secs(1), retries = 3],
            fallback = 0
        ),
    ] {
        ways.check(async |way| {
            let (charge, _place) = join!(way.attempts("HS"), async {
                sleep(millis(1010)).await;
                way.breaker.try_acquire().unwrap()
            });
            assert_eq!((charge, totals(&way.breaker)), (('t', 1), [0, 1, 0, 0, 1]));
        });
    }
}

#[test]
fn the_failure_that_opens_the_circuit_is_returned_with_no_sleep() {
    ways!([threshold = 1], [retries = 5, backoff = secs(40)], fallback = 0).check(async |way| {
        let (virtual_start, real_start) = (Instant::now(), std::time::Instant::now());
        assert_eq!(way.attempts("FS").await, ('F', 1));
        assert!(virtual_start.elapsed().is_zero() && real_start.elapsed() < secs(20));
    });
}

#[test]
fn a_task_leaves_its_backoff_when_the_circuit_opens() {
    async_ways!([], [retries = 1, backoff = secs(10)]).check(async |way| {
        let started = Instant::now();
        let (result, ()) = join!(way.attempts("FS"), async {
            sleep(secs(1)).await;
            play(&way.breaker, "FFFF");
        });
        assert_eq!((result, started.elapsed()), (('F', 1), secs(1)));
    });
}

#[test]
fn a_thread_leaves_its_backoff_when_the_circuit_opens() {
    #[circuit_breaker(name = "rejected_retries.thread", retries = 1, backoff = "1h", fallback = |_| Ok(0))]
    fn call(script: &Script) -> Result<usize, Error> {
        script.answer()
    }

    let breaker = breaker("rejected_retries.thread");
    let caller = std::thread::spawn(|| call(&Script::new("FS")));
    eventually(|| breaker.snapshot().failures == 1);
    play(&breaker, "FFFF");
    eventually(|| caller.is_finished());
    assert_eq!(letter(&caller.join().unwrap()), 'F');
}

#[test]
fn a_boxed_error_keeps_its_message_and_source_when_its_retry_is_rejected() {
    #[derive(Debug, thiserror::Error)]
    #[error("the charge failed")]
    struct Failed(#[source] Error);

    #[circuit_breaker(name = "rejected_retries.boxed", retries = 1, fallback = |_| Ok(()))]
    async fn charge() -> Result<(), Box<dyn StdError>> {
        Err(Failed(Error::Down).into())
    }

    paused(async {
        let (result, ()) = join!(send(charge()), async {
            sleep(millis(1)).await;
            breaker("rejected_retries.boxed").set_mode(Mode::ForcedOpen);
        });
        let error = result.unwrap_err();
        assert_eq!(error.to_string(), "the charge failed");
        assert_eq!(error.source().unwrap().to_string(), "down");
    });
}
