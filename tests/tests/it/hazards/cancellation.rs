use cb_core::{Breaker, State};
use cb_tests::{Script, async_ways, millis, secs, totals};
use tokio::time::timeout;

#[test]
fn a_callers_own_timeout_around_a_hung_call_opens_it() {
    for limit in [1, 3] {
        async_ways!([threshold = 2]).check(async |way| {
            for _ in 0..2 {
                timeout(secs(limit), way.run("H")).await.unwrap_err();
            }
            assert_eq!((way.breaker.state(), totals(&way.breaker)), (State::Open, [0, 2, 0, 0, 0]));
        });
    }
}

#[test]
fn a_call_dropped_early_is_no_evidence_and_frees_its_place() {
    async_ways!([threshold = 2, max_concurrent = 1]).check(async |way| {
        way.run("F").await;
        timeout(millis(500), way.run("H")).await.unwrap_err();
        assert_eq!(totals(&way.breaker), [0, 1, 0, 1, 0]);
        assert_eq!(way.run("FS").await, "Fo");
    });
}

#[test]
fn a_future_never_polled_counts_for_nothing() {
    async_ways!([]).check(async |way| {
        let script = Script::new("S");
        drop(way.call(&script));
        drop(way.breaker.call_async(script.answer_async()));
        assert_eq!(totals(&way.breaker), [0; 5]);
    });
}

#[test]
fn a_permit_dropped_unrecorded_is_a_failure() {
    let breaker = Breaker::builder("permit").build().unwrap();
    drop(breaker.try_acquire());
    assert_eq!(totals(&breaker), [0, 1, 0, 0, 0]);
}
