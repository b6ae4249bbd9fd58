//! `rate_limit`, `hedge`, `shadow` and keys, through the layer and the middleware alike.

use cb_core::testing::sandbox;
use cb_core::{Breaker, ErrorKind, State};
use futures_util::future::join_all;
use http::Method;
use tokio::time::{Instant, sleep};

use crate::support::{AT_ONCE, COOLDOWN, MILLI, NEVER, SECOND, breaker, counts};
use crate::ways::{Mock, Options, WAYS, request};

#[tokio::test(start_paused = true)]
async fn rate_limit_queues_for_max_wait_and_then_rejects() {
    let _sandbox = sandbox();
    for way in WAYS {
        let builder = Breaker::builder("quota").rate_limit(2, SECOND).max_wait(1500 * MILLI);
        let (backend, server) = (builder.build().unwrap(), Mock::scripted(&[(200, AT_ONCE)]));
        let (client, started) = (way.mocked(&backend, Options::default(), &server), Instant::now());

        let calls = (0..5).map(|_| async { (client.ask().await, started.elapsed().as_secs()) });
        let answers = join_all(calls).await;

        assert_eq!(answers[..4], [(Ok(200), 0), (Ok(200), 0), (Ok(200), 1), (Ok(200), 1)]);
        assert_eq!(answers[4].0, Err(ErrorKind::RateLimited), "{way:?}");
        assert_eq!((server.hits.get(), counts(&backend)), (4, [4, 0, 0]));
    }
}

#[tokio::test(start_paused = true)]
async fn retry_keeps_to_the_rate_limit_and_leaves_the_real_response() {
    let _sandbox = sandbox();
    for way in WAYS {
        let backend = Breaker::builder("quota").rate_limit(2, 60 * SECOND).build().unwrap();
        let server = Mock::scripted(&[(503, AT_ONCE)]);
        let options = Options { retries: Some(5), ..Options::default() };

        let answer = way.mocked(&backend, options, &server).ask().await;

        assert_eq!((answer, server.hits.get()), (Ok(503), 2), "{way:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn only_a_request_that_would_be_retried_is_hedged() {
    let _sandbox = sandbox();
    for way in WAYS {
        let mut streamed = request(Method::PUT, &[]);
        *streamed.body_mut() = Some(reqwest::Body::wrap(String::from("order")));
        for (request, is_hedged) in [
            (request(Method::GET, &[]), true),
            (request(Method::POST, &[("idempotency-key", "7")]), true),
            (request(Method::POST, &[]), false),
            (streamed, false),
        ] {
            let (backend, label) = (breaker(1), format!("{way:?} {request:?}"));
            let server = Mock::scripted(&[(200, 9 * SECOND), (201, SECOND)]);
            let options = Options { hedge: Some(SECOND), ..Options::default() };
            let started = Instant::now();

            let answer = way.mocked(&backend, options, &server).answer(request).await;

            let expected = if is_hedged { (Ok(201), 2, 2) } else { (Ok(200), 1, 9) };
            assert_eq!(
                (answer, server.hits.get(), started.elapsed().as_secs()),
                expected,
                "{label}"
            );
            assert_eq!(counts(&backend)[..2], [1, 0], "{label}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn hedge_that_fails_leaves_the_first_attempt_to_answer() {
    let _sandbox = sandbox();
    for way in WAYS {
        let server = Mock::scripted(&[(200, 3 * SECOND), (503, AT_ONCE)]);
        let options = Options { hedge: Some(SECOND), ..Options::default() };

        let answer = way.mocked(&breaker(9), options, &server).ask().await;

        assert_eq!((answer, server.hits.get()), (Ok(200), 2), "{way:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn in_shadow_every_request_is_sent() {
    let _sandbox = sandbox();
    for way in WAYS {
        let builder = Breaker::builder("trial").threshold(1).cooldown(COOLDOWN).shadow(true);
        let backend = builder.max_concurrent(1).build().unwrap();
        let server = Mock::scripted(&[(500, SECOND), (200, SECOND)]);
        let client = way.mocked(&backend, Options::default(), &server);

        assert_eq!(join_all([client.ask(), client.ask()]).await, [Ok(500), Ok(200)]);
        assert_eq!(client.ask().await, Ok(200));

        let snapshot = backend.snapshot();
        let seen = (snapshot.state, snapshot.would_reject, snapshot.rejected);
        assert_eq!(seen, (State::Open, 2, 0), "{way:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn busy_key_keeps_its_bulkhead_while_strangers_come_and_fail() {
    let _sandbox = sandbox();
    for way in WAYS {
        let builder = Breaker::builder("tenants").threshold(5).cooldown(COOLDOWN);
        let backend = builder.max_keys(8).max_concurrent(1).build().unwrap();
        let options = Options { key: Some("tenant"), ..Options::default() };
        let [healthy, failing, hung] = [(200, AT_ONCE), (500, AT_ONCE), (200, NEVER)]
            .map(|step| way.mocked(&backend, options, &Mock::scripted(&[step])));
        let from = |tenant: &str| request(Method::GET, &[("tenant", tenant)]);

        for stranger in 0..100 {
            assert_eq!(healthy.answer(from("busy")).await, Ok(200));
            assert_eq!(failing.answer(from(&stranger.to_string())).await, Ok(500));
            sleep(10 * MILLI).await;
        }

        assert_eq!(backend.get_keyed("busy").unwrap().snapshot().successes, 100, "{way:?}");
        let error = tokio::select! {
            biased;
            _ = hung.send(from("busy")) => unreachable!("it hangs"),
            second = healthy.send(from("busy")) => second.unwrap_err(),
        };
        let rejection = cb_middleware::breaker_error(&error).unwrap();
        assert_eq!((rejection.kind(), rejection.key()), (ErrorKind::Saturated, Some("busy")));
    }
}
