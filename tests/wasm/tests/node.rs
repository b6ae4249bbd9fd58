//! cb-core on `wasm32-unknown-unknown`, with JavaScript's clock and timers. `.ci/run wasm` runs
//! these under Node.

#![cfg(target_family = "wasm")]

use std::cell::Cell;
use std::future::pending;
use std::io::{Error, ErrorKind, Result};
use std::time::Duration;

use cb_core::{Breaker, Outcome, Overrides, State, circuit_breaker, registry};
use futures::future::join;
use futures::{Stream, StreamExt, stream};
use futures_timer::Delay;
use wasm_bindgen_test::wasm_bindgen_test;

fn breaker(name: &str) -> Breaker {
    registry().get(name).expect("every attribute is registered before its first call")
}

fn answer(is_up: bool) -> Result<()> {
    if is_up { Ok(()) } else { Err(ErrorKind::BrokenPipe.into()) }
}

fn kind<T>(result: Result<T>) -> Option<ErrorKind> {
    result.err().as_ref().map(Error::kind)
}

async fn sleep(millis: u64) {
    Delay::new(Duration::from_millis(millis)).await;
}

#[wasm_bindgen_test]
async fn sync_function_trips_rejects_and_recovers() {
    #[circuit_breaker(name = "sync", threshold = 2, cooldown = "1s")]
    fn call(is_up: bool) -> Result<()> {
        answer(is_up)
    }

    let breaker = breaker("sync");
    let kinds = [false, false].map(call).map(kind);
    assert_eq!(kinds, [Some(ErrorKind::BrokenPipe); 2]);
    call(true).unwrap_err();
    let open = breaker.snapshot();
    assert_eq!((open.state, open.rejected), (State::Open, 1));

    breaker.ready().await;
    call(true).unwrap();
    let closed = breaker.snapshot();
    assert_eq!(closed.state, State::Closed);
    let was_open_for = closed.last_state_change.unwrap() - open.last_state_change.unwrap();
    assert!(was_open_for >= Duration::from_secs(1), "{was_open_for:?}");
}

#[wasm_bindgen_test]
async fn async_function_with_no_settings_trips_rejects_and_recovers() {
    #[circuit_breaker(name = "async")]
    async fn call(is_up: bool) -> Result<()> {
        sleep(1).await;
        answer(is_up)
    }

    let breaker = breaker("async");
    for (is_up, until) in [(false, State::Open), (true, State::Closed)] {
        for _ in 0..2000 {
            let _ = call(is_up).await;
            let seen = breaker.snapshot();
            if seen.state == until && seen.rejected > 0 {
                break;
            }
            sleep(1).await;
        }
        assert_eq!(breaker.state(), until);
    }
    assert!(breaker.snapshot().rejected > 0);
}

#[wasm_bindgen_test]
async fn timed_out_attempt_is_retried_after_its_backoff() {
    #[circuit_breaker(name = "timed", timeout = "10ms", retries = 1, backoff = "100ms")]
    async fn call() -> Result<()> {
        pending().await
    }

    let started = breaker("timed").snapshot().taken_at;
    assert_eq!(kind(call().await), Some(ErrorKind::TimedOut));
    let seen = breaker("timed").snapshot();
    assert_eq!((seen.timeouts, seen.retries), (2, 1));
    assert!(seen.taken_at - started >= Duration::from_millis(50));
}

#[wasm_bindgen_test]
async fn limit_longer_than_set_timeout_takes_does_not_fire_at_once() {
    #[circuit_breaker(timeout = "30d", deadline = "1y")]
    async fn call() -> Result<()> {
        sleep(20).await;
        Ok(())
    }

    call().await.unwrap();
}

#[wasm_bindgen_test]
async fn hedge_answers_for_an_attempt_that_hangs() {
    #[circuit_breaker(hedge = "5ms")]
    async fn call(attempts: &Cell<u32>) -> Result<u32> {
        if attempts.replace(attempts.get() + 1) == 0 { pending().await } else { Ok(attempts.get()) }
    }

    assert_eq!(call(&Cell::new(0)).await.unwrap(), 2);
}

#[wasm_bindgen_test]
async fn silent_stream_times_out() {
    #[circuit_breaker(idle_timeout = "10ms")]
    async fn call() -> Result<impl Stream<Item = Result<()>>> {
        Ok(stream::iter([Ok(())]).chain(stream::pending()))
    }

    let kinds: Vec<_> = call().await.unwrap().map(kind).collect().await;
    assert_eq!(kinds, [None, Some(ErrorKind::TimedOut)]);
}

#[wasm_bindgen_test]
async fn async_call_queues_for_a_place_and_for_the_rate_limit() {
    #[circuit_breaker(max_concurrent = 1, rate_limit = "1/50ms", max_wait = "1m")]
    async fn call() -> Result<()> {
        sleep(5).await;
        Ok(())
    }

    let (first, second) = join(call(), call()).await;
    assert_eq!([first, second].map(kind), [None, None]);
}

#[wasm_bindgen_test]
fn sync_call_is_rejected_instead_of_queueing() {
    #[circuit_breaker(name = "full", max_concurrent = 1, max_wait = "1h")]
    fn call() -> Result<()> {
        answer(true)
    }

    let permit = breaker("full").try_acquire().unwrap();
    assert_eq!(kind(call()), Some(ErrorKind::ResourceBusy));
    permit.record(Outcome::Success);
    call().unwrap();
}

#[wasm_bindgen_test]
fn sync_call_retries_without_its_backoff() {
    #[circuit_breaker(retries = 2, backoff = "1h", max_backoff = "1h")]
    fn call(attempts: &mut u32) -> Result<()> {
        *attempts += 1;
        answer(*attempts == 3)
    }

    call(&mut 0).unwrap();
}

#[wasm_bindgen_test]
fn keys_overrides_metrics_and_the_sandbox_work() {
    #[circuit_breaker(name = "hosts", key = host)]
    fn call(host: &str, is_up: bool) -> Result<()> {
        answer(is_up)
    }

    let sandbox = cb_core::testing::sandbox();
    registry().apply(Overrides::from_env().unwrap()).unwrap();
    let overrides = Overrides::from_toml("[breakers.hosts]\nthreshold = 1\ncooldown = '1h'");
    registry().apply(overrides.unwrap()).unwrap();

    call("user:secret@eu", false).unwrap_err();
    call("user:secret@eu", true).unwrap_err();
    call("us", true).unwrap();
    let metrics = registry().prometheus();
    assert!(metrics.contains("hosts") && !metrics.contains("secret"), "{metrics}");

    sandbox.advance(Duration::from_secs(3600));
    call("user:secret@eu", true).unwrap();
}
