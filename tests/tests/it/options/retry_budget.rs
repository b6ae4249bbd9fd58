use cb_core::{Breaker, Policy, circuit_breaker};
use cb_tests::{Error, Script, millis, now, paused, secs, snapshot};
use tokio::time::advance;

/// The attempts of `calls` calls that all fail, a millisecond apart.
async fn attempts(policy: &Policy<Error>, calls: u32) -> usize {
    let script = Script::new("F");
    for _ in 0..calls {
        assert_eq!(policy.call(|| script.answer()), Err(Error::Down.into()));
        advance(millis(1)).await;
    }
    script.calls()
}

fn retrying(breaker: cb_core::Builder) -> Policy<Error> {
    let breaker = breaker.threshold(u32::MAX).build().unwrap();
    Policy::builder(breaker).retries(3).backoff(secs(0)).build().unwrap()
}

#[test]
fn beyond_the_reserve_retries_add_a_fifth_and_a_denied_call_gets_its_real_error() {
    paused(async {
        let policy = retrying(Breaker::builder("budget"));
        assert_eq!(attempts(&policy, 300).await, 1200, "the reserve covers these");
        attempts(&policy, 1000).await;
        // A fifth of the calls, and ten a second.
        let retries = attempts(&policy, 10_000).await - 10_000;
        assert!((2000..=2101).contains(&retries), "{retries}");
        assert!(policy.breaker().snapshot().retries_denied > 9000);
    });
}

#[test]
fn calls_of_long_ago_earn_nothing_and_the_reserve_refills() {
    paused(async {
        let policy = retrying(Breaker::builder("budget"));
        attempts(&policy, 2000).await;
        for _ in 0..100_000 {
            policy.call(|| Ok(())).unwrap();
        }
        attempts(&policy, 1).await;
        advance(secs(3600)).await;
        let retries = attempts(&policy, 2000).await - 2000;
        assert!((1350..=1425).contains(&retries), "{retries}");
    });
}

#[test]
fn each_key_has_its_own_budget_and_it_can_be_set_or_lifted() {
    paused(async {
        let policy = retrying(Breaker::builder("budget").retry_budget(50.0));
        attempts(&policy.keyed("spent"), 1000).await;
        assert!((1500..=1511).contains(&attempts(&policy.keyed("spent"), 1000).await));
        assert_eq!(attempts(&policy.keyed("fresh"), 100).await, 400);
        assert_eq!(
            attempts(&retrying(Breaker::builder("budget").retry_budget("off")), 2000).await,
            8000
        );
    });
}

#[test]
fn the_attribute_can_lift_it() {
    #[circuit_breaker(
        name = "retry_budget.off",
        threshold = 100_000,
        retry_budget = "off",
        retries = 1,
        backoff = "0s"
    )]
    async fn fail() -> Result<(), Error> {
        Err(Error::Down)
    }

    paused(async {
        (0..3000).for_each(|_| drop(now(fail())));
        assert_eq!(snapshot("retry_budget.off").retries, 3000);
    });
}
