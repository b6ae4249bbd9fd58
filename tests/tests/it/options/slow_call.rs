use std::sync::Barrier;
use std::thread;

use cb_core::testing::sandbox;
use cb_core::{ErrorKind, State, circuit_breaker};
use cb_tests::{Error, Script, async_ways, breaker, kind, millis, paused, poll, secs, totals};
use futures::future::join_all;
use tokio::time::{advance, sleep};

#[circuit_breaker(name = "slow_call.tasks", slow_call = "1s", retries = 1, fallback = |_| Ok(0), fallback_on = "failure")]
async fn take(seconds: u64) -> Result<u64, Error> {
    sleep(secs(seconds)).await;
    Ok(seconds)
}

#[test]
fn five_hanging_tasks_open_it_while_they_run_and_still_get_their_results() {
    paused(async {
        let (results, ()) = tokio::join!(join_all([10; 5].map(take)), async {
            sleep(millis(1500)).await;
            assert_eq!(take(1).await, Ok(0));
        });
        assert_eq!(results, vec![Ok(10); 5]);
        let breaker = breaker("slow_call.tasks");
        assert_eq!((totals(&breaker), breaker.snapshot().slow), ([0, 5, 0, 0, 1], 5));
    });
}

#[test]
fn five_blocked_threads_open_it_while_they_run() {
    #[circuit_breaker(name = "slow_call.threads", slow_call = "1s")]
    fn block(work: impl FnOnce()) -> Result<(), Error> {
        work();
        Ok(())
    }

    let sandbox = sandbox();
    let (started, released) = (Barrier::new(6), Barrier::new(6));
    let late = thread::scope(|scope| {
        for _ in 0..5 {
            scope.spawn(|| {
                sandbox.join();
                block(|| _ = [started.wait(), released.wait()]).unwrap();
            });
        }
        started.wait();
        sandbox.advance(millis(1500));
        let late = block(|| ());
        released.wait();
        late
    });
    assert_eq!(kind(&late), Some(ErrorKind::Open));
    let breaker = breaker("slow_call.threads");
    assert_eq!((totals(&breaker), breaker.snapshot().slow), ([0, 5, 0, 0, 1], 5));
}

#[test]
fn a_slow_success_is_neither_retried_nor_replaced_and_the_limit_itself_is_in_time() {
    paused(async {
        assert_eq!((take(1).await, take(2).await), (Ok(1), Ok(2)));
        assert_eq!(totals(&breaker("slow_call.tasks")), [1, 1, 0, 0, 0]);
    });
}

#[test]
fn slow_call_decides_whether_a_dropped_future_hung() {
    async_ways!([slow_call = secs(5)]).check(async |way| {
        let script = Script::new("H");
        for (waited, expected) in [(4, [0, 0, 0, 1, 0]), (6, [0, 1, 0, 1, 0])] {
            tokio::time::timeout(secs(waited), way.call(&script)).await.unwrap_err();
            assert_eq!(totals(&way.breaker), expected);
        }
    });
}

#[test]
fn a_slow_probe_reopens_it() {
    async_ways!([threshold = 1, slow_call = secs(1)]).check(async |way| {
        way.run("F").await;
        advance(secs(30)).await;
        let script = Script::new("H");
        let mut probe = way.call(&script);
        assert!(poll(probe.as_mut()).is_pending());
        advance(millis(1251)).await;
        assert_eq!(way.breaker.state(), State::Open);
    });
}

#[test]
fn a_call_that_is_slow_and_times_out_is_one_failure() {
    async_ways!([slow_call = secs(1)], [timeout = secs(3)]).check(async |way| {
        assert_eq!(way.run("H").await, "t");
        let seen = way.breaker.snapshot();
        assert_eq!((seen.calls, seen.failures, seen.slow, seen.timeouts), (1, 1, 1, 1));
    });
}
