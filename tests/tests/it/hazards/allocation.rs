//! These use the process's own registry, as finding a sandbox's breaker allocates.

use allocation_counter::measure;
use cb_core::{Breaker, Mode, Outcome, Policy, circuit_breaker};
use cb_tests::{Error, breaker, now, play, secs};

/// The first calls set up the breaker and this thread's counters.
#[track_caller]
fn assert_allocates_nothing(mut call: impl FnMut() -> bool) {
    let mut calls = || assert!((0..100).all(|_| call()));
    calls();
    assert_eq!(measure(calls).count_total, 0);
}

#[circuit_breaker(name = "allocation.healthy")]
fn healthy() -> Result<(), Error> {
    Ok(())
}

#[test]
fn a_healthy_call_allocates_nothing() {
    #[circuit_breaker(failure_rate = "50%", window = "10s", slow_call = "1m")]
    async fn watched() -> Result<(), Error> {
        Ok(())
    }

    let breaker = Breaker::builder("a name that is too long to be stored inline").build().unwrap();
    assert_allocates_nothing(|| healthy().is_ok() && now(watched()).is_ok());
    assert_allocates_nothing(|| {
        breaker.call(healthy).is_ok() && now(breaker.call_async(watched())).is_ok()
    });
    assert_allocates_nothing(|| {
        breaker.try_acquire().map(|permit| permit.record(Outcome::Success)).is_ok()
    });
}

#[test]
fn a_rejected_call_allocates_nothing() {
    #[circuit_breaker(name = "allocation.rejected, with a long name", cooldown = "1h")]
    fn rejected() -> Result<(), Error> {
        Ok(())
    }

    play(&breaker("allocation.rejected, with a long name"), "FFFFF");
    assert_allocates_nothing(|| rejected().is_err());

    let own = Breaker::builder("a name that is too long to be stored inline")
        .max_concurrent(1)
        .build()
        .unwrap();
    let _place = own.try_acquire().unwrap();
    assert_allocates_nothing(|| own.call(healthy).is_err());
    own.set_mode(Mode::ForcedOpen);
    assert_allocates_nothing(|| own.call(healthy).is_err());
}

#[test]
fn a_keyed_hit_allocates_nothing() {
    #[circuit_breaker(key = host)]
    fn by_str(host: &str) -> Result<(), Error> {
        Ok(())
    }

    #[circuit_breaker(key = tenant)]
    async fn by_display(tenant: u64) -> Result<(), Error> {
        Ok(())
    }

    let long = "x".repeat(500);
    assert_allocates_nothing(|| {
        by_str("payments.eu-central-1.example.com").is_ok() && by_str(&long).is_ok()
    });
    assert_allocates_nothing(|| now(by_display(7)).is_ok());
}

#[test]
fn the_whole_chain_around_a_ready_future_allocates_nothing() {
    #[circuit_breaker(timeout = "1s", deadline = "5s", retries = 2, max_concurrent = 8, max_wait = "1s", fallback = |_| Ok(0))]
    async fn chain(value: u8) -> Result<u8, Error> {
        Ok(value)
    }

    let breaker = Breaker::builder("chain").max_concurrent(8).build().unwrap();
    let policy = Policy::builder(breaker).timeout(secs(1)).retries(2).build().unwrap();
    assert_allocates_nothing(|| now(chain(7)) == Ok(7));
    assert_allocates_nothing(|| now(policy.call_async(|| async { healthy() })).is_ok());
}

#[test]
fn memory_is_constant_in_traffic() {
    let rated = || Breaker::builder("traffic").failure_rate(50.0);
    for builder in
        [rated().window(10), rated().window(1_000_000), rated().window(secs(1)).slow_call(secs(60))]
    {
        let breaker = builder.build().unwrap();
        assert_allocates_nothing(|| {
            (0..20).for_each(|_| play(&breaker, "SSSSSSSSSFI"));
            true
        });
    }
}
