//! However a probe ends, or fails to, the breaker recovers.

use std::panic::AssertUnwindSafe;
use std::sync::{Barrier, RwLock};
use std::thread;

use cb_core::testing::sandbox;
use cb_core::{Outcome, State, circuit_breaker};
use cb_tests::{
    Error, Script, Way, async_ways, breaker, eventually, millis, play, poll, secs, totals, ways,
};
use futures::FutureExt;
use tokio::time::advance;

async fn half_open(way: &Way) {
    way.run("F").await;
    advance(way.breaker.retry_after().unwrap()).await;
}

#[test]
fn of_64_threads_racing_for_two_probe_slots_exactly_two_run() {
    #[circuit_breaker(name = "probes.race", threshold = 1, cooldown = "1h", probes = 2)]
    fn call(dependency: &RwLock<()>) -> Result<(), Error> {
        drop(dependency.read());
        Ok(())
    }

    let sandbox = sandbox();
    let breaker = breaker("probes.race");
    play(&breaker, "F");
    sandbox.advance(secs(3600));
    let (start, dependency) = (Barrier::new(64), RwLock::new(()));
    thread::scope(|scope| {
        let _hang = dependency.write();
        for _ in 0..64 {
            scope.spawn(|| {
                sandbox.join();
                start.wait();
                call(&dependency)
            });
        }
        eventually(|| breaker.snapshot().rejected == 62);
    });
    assert_eq!(totals(&breaker), [2, 1, 0, 0, 62]);
}

#[test]
fn a_cancelled_probe_frees_its_slot() {
    async_ways!([threshold = 1]).check(async |way| {
        half_open(&way).await;
        let script = Script::new("H");
        let mut probe = way.call(&script);
        assert!(poll(probe.as_mut()).is_pending());
        assert_eq!(way.run("S").await, "o");
        drop(probe);
        assert_eq!(way.run("S").await, "S");
        assert_eq!(way.breaker.state(), State::Closed);
    });
}

#[test]
fn a_panicking_probe_is_a_failure_that_passes_through_and_poisons_nothing() {
    ways!([threshold = 1, max_concurrent = 1]).check(async |way| {
        half_open(&way).await;
        let panic = AssertUnwindSafe(way.run("P")).catch_unwind().await.unwrap_err();
        assert_eq!(panic.downcast_ref(), Some(&"scripted"));
        assert_eq!(way.breaker.state(), State::Open);
        advance(secs(30)).await;
        assert_eq!(way.run("SS").await, "SS");
    });
}

#[test]
fn a_hung_probe_holds_its_slot_for_the_cooldown_or_ten_seconds_and_its_result_still_counts() {
    for (ways, lease) in [
        (ways!([threshold = 1, cooldown = secs(1)]), 10_000),
        (ways!([threshold = 1, cooldown = secs(30)]), 30_000),
    ] {
        ways.check(async |way| {
            half_open(&way).await;
            let hung = way.breaker.try_acquire().unwrap();
            advance(millis(lease - 1)).await;
            assert_eq!(way.run("S").await, "o");
            advance(millis(1)).await;
            let _next = way.breaker.try_acquire().unwrap();
            hung.record(Outcome::Success);
            assert_eq!(way.breaker.state(), State::Closed);
        });
    }
}
