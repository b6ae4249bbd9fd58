//! `Policy` as a plain type, and `policy = ..` in the attribute.

use std::sync::{Arc, LazyLock};

use cb_core::testing::sandbox;
use cb_core::{
    Breaker, ConfigError, FallbackOn, Mode, Outcome, Policy, RetryCounts, circuit_breaker,
};
use cb_tests::{Answer, Error, Script, letter, logged, millis, now, paused, secs, send, totals};

struct Client {
    policy: Policy<Error>,
    sent: u32,
}

fn client(timeout: Option<std::time::Duration>, retries: Option<u32>) -> Client {
    let mut builder = Policy::builder(Breaker::builder("client").threshold(9).build().unwrap())
        .is_failure(|error| *error != Error::Declined);
    if let Some(timeout) = timeout {
        builder = builder.timeout(timeout).hedge(timeout / 2);
    }
    if let Some(retries) = retries {
        builder = builder.retries(retries).backoff(secs(0));
    }
    Client { policy: builder.build().unwrap(), sent: 0 }
}

impl Client {
    #[circuit_breaker(policy = self.policy)]
    async fn read(&self, script: &Script) -> Answer {
        script.answer_async().await
    }

    #[circuit_breaker(policy = &self.policy)]
    async fn write(&mut self, script: &Script) -> Answer {
        self.sent += 1;
        script.answer_async().await
    }

    #[circuit_breaker(policy = self.policy, key = region, fallback = |_| Ok(0))]
    fn blocking(&self, region: String, script: &Script) -> Answer {
        drop(region);
        script.answer()
    }
}

#[test]
fn one_policy_serves_calls_of_any_value() {
    let Client { policy, .. } = client(None, None);
    assert_eq!(
        (policy.call(|| Ok(1)), now(policy.call_async(async || Ok("two")))),
        (Ok(1), Ok("two"))
    );
}

#[test]
fn the_attribute_takes_the_breaker_and_every_option_from_the_policy() {
    paused(async {
        let client = client(Some(secs(2)), Some(1));
        for (answers, result, calls) in
            [("FS", 'S', 2), ("DS", 'D', 1), ("HS", 'S', 2), ("H", 't', 3)]
        {
            let script = Script::new(answers);
            assert_eq!(
                (letter(&send(client.read(&script)).await), script.calls()),
                (result, calls),
                "{answers}"
            );
        }
        assert_eq!(totals(client.policy.breaker()), [3, 4, 0, 1, 0]);
    });
}

#[test]
fn what_a_function_cannot_do_is_left_out_with_one_warning() {
    let log = logged(|| {
        paused(async {
            let mut client = client(Some(secs(2)), Some(1));
            for _ in 0..2 {
                assert_eq!(letter(&send(client.write(&Script::new("H"))).await), 't');
            }
            assert_eq!((client.sent, client.policy.breaker().snapshot().hedges), (4, 0));
        });
        let client = client(Some(secs(2)), None);
        for _ in 0..2 {
            assert_eq!(client.blocking("eu".into(), &Script::new("S")), Ok(1));
            assert_eq!(client.policy.call(|| Ok(1)), Ok(1));
        }
    });
    let warnings: Vec<_> = log.iter().filter(|line| line.starts_with("WARN")).collect();
    assert!(
        matches!(warnings[..], [first, second] if first.contains("`&mut`") && second.contains("`timeout`")),
        "{log:?}"
    );
}

#[test]
fn key_and_fallback_stand_beside_it_and_the_policy_says_when_to_fall_back() {
    let (_sandbox, mut client) = (sandbox(), client(None, None));
    client.policy.keyed("eu").breaker().set_mode(Mode::ForcedOpen);
    let call =
        |client: &Client, region: &str| letter(&client.blocking(region.into(), &Script::new("F")));
    assert_eq!([call(&client, "eu"), call(&client, "us")], ['f', 'F']);
    client.policy = Policy::builder(client.policy.breaker().clone())
        .fallback_on(FallbackOn::Failure)
        .build()
        .unwrap();
    assert_eq!(call(&client, "us"), 'f');
    assert_eq!(client.policy.breaker().snapshot().fallbacks, 2);
}

#[test]
fn it_may_be_a_static_an_argument_or_a_new_value_and_may_classify() {
    static EVEN: LazyLock<Policy<Error, usize>> = LazyLock::new(|| {
        let odd = |result: &Answer| {
            if matches!(result, Ok(2)) { Outcome::Success } else { Outcome::Failure }
        };
        let builder = Policy::builder(Breaker::builder("policy.static").build().unwrap());
        builder.retries(1).backoff(millis(0)).classify(odd).build().unwrap()
    });

    #[circuit_breaker(policy = EVEN)]
    async fn by_static(script: &Script) -> Answer {
        script.answer()
    }

    #[circuit_breaker(policy = shared)]
    fn by_argument(shared: &Arc<Policy<Error, usize>>, script: &Script) -> Answer {
        script.answer()
    }

    #[circuit_breaker(policy = EVEN.keyed("eu"))]
    fn by_value(script: &Script) -> Answer {
        script.answer()
    }

    let script = || Script::new("S");
    let results = [
        now(by_static(&script())),
        by_argument(&Arc::new(EVEN.clone()), &script()),
        by_value(&script()),
    ];
    assert_eq!(results, [Ok(2), Ok(2), Ok(2)]);
}

#[test]
fn a_retry_option_needs_retries() {
    let builder = || Policy::<Error>::builder(Breaker::builder("needs").build().unwrap());
    for (builder, option) in [
        (builder().retry_if(|_| true), "`retry_if` needs `retries`"),
        (builder().retry_counts(RetryCounts::Attempts), "`retry_counts` needs `retries`"),
    ] {
        assert!(builder.clone().build().unwrap_err().to_string().contains(option));
        builder.retries(1).build().unwrap();
    }
}

#[test]
fn a_bare_share_below_one_is_refused_with_both_readings() {
    let builder = || Breaker::builder("share");
    for builder in [builder().failure_rate(0.5), builder().retry_budget(0.5)] {
        let Err(ConfigError::Invalid { problem, .. }) = builder.build() else {
            panic!("it was taken")
        };
        assert_eq!(problem, r#"0.5 could mean 50% or 0.5%: write "50%" or "0.5%""#);
    }
    assert_eq!(
        builder().failure_rate("0.5%").build().unwrap().snapshot().settings.failure_rate,
        Some(0.5)
    );
}

#[test]
fn a_failure_that_is_not_safe_to_repeat_is_retried_only_if_retry_if_says_so() {
    use cb_core::CallError;

    fn unsafe_to_repeat(result: &Answer) -> Outcome {
        if result.is_ok() { Outcome::Success } else { Outcome::NoRetry }
    }

    cb_tests::ways!([], [retries = 1, classify = unsafe_to_repeat]).check(async |way| {
        assert_eq!((way.attempts("FS").await, totals(&way.breaker)), (('F', 1), [0, 1, 0, 0, 0]));
    });
    cb_tests::ways!(
        [],
        [
            retries = 1,
            backoff = secs(0),
            classify = unsafe_to_repeat,
            retry_if = |_: CallError<&Error>| true
        ]
    )
    .check(async |way| assert_eq!(way.attempts("FS").await, ('S', 2)));
}
