//! An answer after the time limit is the dependency's fault only if the body itself took that long.

use std::cell::Cell;

use cb_core::{ErrorKind, Policy, State, circuit_breaker};
use cb_tests::{Error, breaker, kind, millis, paused, secs, totals};
use futures::{StreamExt, stream};
use tokio::time::sleep;

#[test]
fn a_body_that_blocks_past_its_timeout_keeps_its_result_and_is_a_failure() {
    #[circuit_breaker(name = "queueing.blocks", threshold = 2, timeout = "1s", retries = 2)]
    async fn annotated(block: impl Fn() + Clone) -> Result<u8, Error> {
        block();
        Ok(7)
    }

    paused(async {
        let sandbox = cb_core::testing::sandbox();
        let (breaker, runs) = (breaker("queueing.blocks"), Cell::new(0));
        let block = || {
            runs.set(runs.get() + 1);
            sandbox.advance(millis(1001));
        };
        assert_eq!(annotated(|| sandbox.advance(secs(1))).await, Ok(7));
        assert_eq!(annotated(block).await, Ok(7));
        let policy = Policy::builder(breaker.clone()).deadline(secs(1)).build().unwrap();
        let body = async || (block(), Ok::<_, Error>(7)).1;
        assert_eq!(policy.call_async(body).await, Ok(7));
        assert_eq!(
            (runs.get(), breaker.state(), totals(&breaker)),
            (2, State::Open, [1, 2, 0, 0, 0])
        );
    });
}

#[test]
fn a_body_that_blocks_past_its_timeout_and_then_waits_is_cut_short() {
    #[circuit_breaker(timeout = "1s")]
    async fn annotated(block: impl Fn()) -> Result<(), Error> {
        block();
        tokio::task::yield_now().await;
        Ok(())
    }

    paused(async {
        let sandbox = cb_core::testing::sandbox();
        assert_eq!(kind(&annotated(|| sandbox.advance(secs(2))).await), Some(ErrorKind::TimedOut));
    });
}

#[test]
fn an_answer_that_waits_for_a_busy_caller_is_a_success() {
    #[circuit_breaker(name = "late_answers.busy", timeout = "1s")]
    async fn fetch() -> Result<(), Error> {
        sleep(millis(20)).await;
        Ok(())
    }

    paused(async {
        let answers = stream::repeat_with(fetch).take(10).buffer_unordered(10);
        answers.for_each(async |answer| sleep(answer.map(|()| secs(2)).unwrap()).await).await;
        assert_eq!(totals(&breaker("late_answers.busy")), [10, 0, 0, 0, 0]);
    });
}
