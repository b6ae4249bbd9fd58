use std::convert::Infallible;
use std::io;

use cb_core::Outcome;
use cb_middleware::http::{HttpError, classify};
use http::{Request, Response};
use tower::BoxError;

use crate::support::{Backend, SECOND, plain_reqwest};

fn outcome(response: http::response::Builder) -> Outcome {
    classify(&Ok::<_, Infallible>(response.body(()).unwrap()))
}

#[test]
fn failing_statuses_are_408_429_and_5xx_but_501_and_505() {
    let failing =
        (100..1000).filter(|&code| outcome(Response::builder().status(code)).is_failure());
    let expected = [408, 429, 500, 502, 503, 504].into_iter().chain(506..600);
    assert_eq!(failing.collect::<Vec<u16>>(), expected.collect::<Vec<_>>());
}

#[test]
fn retry_after_is_a_hint_only_on_a_failure() {
    let with =
        |status, wait| outcome(Response::builder().status(status).header("retry-after", wait));
    assert_eq!(with(429, "7"), Outcome::RetryAfter(7 * SECOND));
    assert_eq!(with(503, "soon"), Outcome::Failure);
    assert_eq!(with(301, "7"), Outcome::Success);
}

#[test]
fn request_that_could_not_be_built_is_ignored() {
    let unbuilt = || Request::get("not a uri").body(()).unwrap_err();
    assert_eq!(unbuilt().outcome(), Outcome::Ignore);
    assert_eq!(BoxError::from(unbuilt()).outcome(), Outcome::Ignore);
    assert_eq!(plain_reqwest().get("not a url").build().unwrap_err().outcome(), Outcome::Ignore);
}

#[test]
fn unknown_error_is_a_failure() {
    assert_eq!(BoxError::from("no idea").outcome(), Outcome::Failure);
    assert_eq!(io::Error::from(io::ErrorKind::ConnectionReset).outcome(), Outcome::Failure);
}

#[tokio::test]
async fn error_for_status_is_classed_by_its_status_however_it_is_wrapped() {
    let backend = Backend::start().await;
    let wrappers: [fn(reqwest::Error) -> Outcome; 7] = [
        |error| error.outcome(),
        |error| BoxError::from(error).outcome(),
        |error| io::Error::other(error).outcome(),
        |error| anyhow::Error::from(error).context("fetching").outcome(),
        |error| anyhow::Error::from(cb_core::CallError::Inner(error)).outcome(),
        |error| reqwest_middleware::Error::from(error).outcome(),
        |error| reqwest_middleware::Error::middleware(error).outcome(),
    ];

    for (status, expected) in [(404, Outcome::Success), (503, Outcome::Failure)] {
        for (index, wrapper) in wrappers.iter().enumerate() {
            let response = plain_reqwest().get(backend.url(&format!("/status/{status}"))).send();
            let error = response.await.unwrap().error_for_status().unwrap_err();
            assert_eq!(wrapper(error), expected, "{status} in wrapper {index}");
        }
    }
}
