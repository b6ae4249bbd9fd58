//! The 409 with which a server answers a request that it is still working on.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use cb_core::testing::sandbox;
use cb_core::{ErrorKind, State};
use http::{Extensions, Method, StatusCode};
use reqwest::{Request, Response};
use reqwest_middleware::{Error, Middleware, Next};

use crate::support::{
    AT_ONCE, BRIEF, Count, MILLI, NEVER, SECOND, breaker, closed_port, counts, plain_reqwest, serve,
};
use crate::ways::{Answer, Mock, Options, WAYS, request};

fn keyed() -> Request {
    request(Method::POST, &[("idempotency-key", "order-7")])
}

fn retrying(timeout: Duration) -> Options {
    Options { timeout: Some(timeout), retries: Some(2), ..Options::default() }
}

/// Checks the answer, and the successes, failures and ignored, for a server that follows `script`.
async fn check(
    options: Options,
    request: fn() -> Request,
    script: &[(u16, Duration)],
    expected: (Answer, [u64; 3]),
) {
    for way in WAYS {
        let backend = breaker(9);
        let answer = way.mocked(&backend, options, &Mock::scripted(script)).answer(request()).await;
        assert_eq!((answer, counts(&backend)), expected, "{way:?}: {script:?}");
    }
}

#[tokio::test]
async fn hung_server_that_answers_retries_with_409_opens_the_circuit() {
    for way in WAYS {
        let seen = Count::default();
        let address = serve(Router::new().fallback(async move || {
            seen.add();
            if seen.get() == 1 {
                std::future::pending::<()>().await;
            }
            StatusCode::CONFLICT
        }))
        .await;
        let (backend, mut request) = (breaker(3), keyed());
        *request.url_mut() = format!("http://{address}/").parse().unwrap();

        let answer = way.client(&backend, retrying(BRIEF)).answer(request).await;

        assert_eq!((answer, backend.state()), (Err(ErrorKind::TimedOut), State::Open), "{way:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn retries_go_on_past_the_409_to_the_stored_answer() {
    let _sandbox = sandbox();
    for unanswered in [(200, NEVER), (504, AT_ONCE)] {
        let script = [unanswered, (409, AT_ONCE), (201, AT_ONCE)];
        check(retrying(SECOND), keyed, &script, (Ok(201), [1, 2, 0])).await;
    }
}

#[tokio::test(start_paused = true)]
async fn any_other_409_is_the_servers_answer() {
    let _sandbox = sandbox();
    let (options, conflict) = (retrying(SECOND), (409, AT_ONCE));
    check(options, keyed, &[conflict], (Ok(409), [1, 0, 0])).await;
    check(options, keyed, &[(503, AT_ONCE), conflict], (Ok(409), [1, 1, 0])).await;
    let put = || request(Method::PUT, &[]);
    check(options, put, &[(200, NEVER), conflict], (Ok(409), [1, 1, 0])).await;
}

#[tokio::test(start_paused = true)]
async fn hedges_409_neither_wins_nor_counts() {
    let _sandbox = sandbox();
    let options = Options { hedge: Some(10 * MILLI), ..Options::default() };
    for first in [201, 409] {
        check(options, keyed, &[(first, SECOND), (409, AT_ONCE)], (Ok(first), [1, 0, 1])).await;
    }
    // The hedge overtook the first attempt on the way.
    check(options, keyed, &[(409, 20 * MILLI), (201, SECOND)], (Ok(201), [1, 0, 1])).await;
}

#[tokio::test]
async fn conflict_after_a_refused_connection_is_the_servers_answer() {
    struct DownAtFirst(Count);

    #[async_trait::async_trait]
    impl Middleware for DownAtFirst {
        async fn handle(
            &self,
            request: Request,
            extensions: &mut Extensions,
            next: Next<'_>,
        ) -> Result<Response, Error> {
            self.0.add();
            if self.0.get() > 1 {
                return Ok(crate::ways::status(409).into());
            }
            next.run(request, extensions).await
        }
    }

    for way in WAYS {
        let ((_socket, dead), mut request) = (closed_port(), keyed());
        *request.url_mut() = format!("http://{dead}/").parse().unwrap();
        let below = Arc::new(DownAtFirst(Count::default()));
        let client = way.over(&breaker(9), retrying(60 * SECOND), plain_reqwest(), &[below]);

        assert_eq!(client.answer(request).await, Ok(409), "{way:?}");
    }
}
