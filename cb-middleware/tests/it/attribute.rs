//! The classifiers in `#[circuit_breaker(classify = ..)]`.

use cb_core::{CallError, State, circuit_breaker, registry, testing::sandbox};
use cb_middleware::http::{classify, classify_errors};
use tower::BoxError;

use crate::hyper_client::{client, get};
use crate::support::{Backend, plain_reqwest};

#[circuit_breaker(name = "reqwest", threshold = 1, classify = classify)]
async fn with_reqwest(url: &str) -> Result<reqwest::Response, CallError<reqwest::Error>> {
    Ok(plain_reqwest().get(url).send().await?)
}

#[circuit_breaker(name = "hyper", threshold = 1, classify = classify)]
async fn with_hyper(url: &str) -> Result<http::Response<hyper::body::Incoming>, BoxError> {
    Ok(client().request(get(url)).await?)
}

#[circuit_breaker(name = "text", threshold = 1, classify = classify_errors)]
async fn text(url: &str) -> anyhow::Result<String> {
    Ok(plain_reqwest().get(url).send().await?.error_for_status()?.text().await?)
}

#[tokio::test]
async fn a_503_opens_an_annotated_functions_circuit_and_a_404_does_not() {
    let _sandbox = sandbox();
    let backend = Backend::start().await;

    for (status, state) in [(404, State::Closed), (503, State::Open)] {
        let url = backend.url(&format!("/status/{status}"));
        assert_eq!(with_reqwest(&url).await.unwrap().status(), status);
        assert_eq!(with_hyper(&url).await.unwrap().status(), status);
        text(&url).await.unwrap_err();

        for name in ["reqwest", "hyper", "text"] {
            assert_eq!(registry().get(name).unwrap().state(), state, "{name}");
        }
    }
}
