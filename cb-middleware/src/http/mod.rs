//! What an HTTP response or error says about the server.
//!
//! | Result | Outcome |
//! |---|---|
//! | 408, 429, and 5xx but for 501 and 505 | Failure, with `Retry-After` as its hint |
//! | Any other status | Success: the server answered |
//! | An error from `error_for_status` | As its status |
//! | A request that could not be built, or whose own body failed | Ignored |
//! | A refusal in this process, by a breaker or by tower's `LoadShed` | Ignored |
//! | Any other error: no connection, a timeout, a broken response | Failure |

#[cfg(any(feature = "reqwest", feature = "tower"))]
pub(crate) mod body;
mod error;
pub(crate) mod fault;
#[cfg(any(feature = "reqwest", feature = "tower"))]
mod host;
#[cfg(any(feature = "reqwest", feature = "tower"))]
pub(crate) mod judge;
mod request;
pub(crate) mod retry_after;

#[cfg(any(feature = "reqwest", feature = "tower"))]
pub use body::{BodyError, BreakerBody};
use cb_core::{BreakerError, Outcome};
pub use error::HttpError;
#[cfg(any(feature = "reqwest", feature = "tower"))]
pub(crate) use host::per_host;
use http::header::RETRY_AFTER;
use http::{HeaderMap, StatusCode};
pub use request::HttpRequest;
pub use retry_after::retry_after;

/// Classes the result of an HTTP request. It fits the attribute's `classify`:
///
/// ```
/// # #[cfg(feature = "reqwest")] {
/// use cb_core::{CallError, circuit_breaker};
/// use reqwest::{Client, Error, Response};
///
/// #[circuit_breaker(classify = cb_middleware::http::classify)]
/// async fn fetch(client: &Client, url: &str) -> Result<Response, CallError<Error>> {
///     Ok(client.get(url).send().await?)
/// }
/// # }
/// ```
#[inline]
pub fn classify<T: HttpResponse, E: HttpError>(result: &Result<T, E>) -> Outcome {
    match result {
        Ok(response) => classify_head(response),
        Err(error) => error.outcome(),
    }
}

/// As [`classify`], for a function that has already turned the response into a value, after
/// `error_for_status`. Every `Ok` is a success.
#[inline]
pub fn classify_errors<T, E: HttpError>(result: &Result<T, E>) -> Outcome {
    result.as_ref().map_or_else(E::outcome, |_| Outcome::Success)
}

#[inline]
pub(crate) fn classify_head(response: &impl HttpResponse) -> Outcome {
    if !is_failure(response.status()) {
        Outcome::Success
    } else if response.breaker_error().is_some_and(|error| error.kind().is_refusal()) {
        Outcome::Ignore
    } else {
        retry_after(response.headers()).map_or(Outcome::Failure, Outcome::RetryAfter)
    }
}

#[inline]
fn is_failure(status: StatusCode) -> bool {
    match status {
        StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS => true,
        // A healthy server gives these to a request that it does not support.
        StatusCode::NOT_IMPLEMENTED | StatusCode::HTTP_VERSION_NOT_SUPPORTED => false,
        _ => status.is_server_error(),
    }
}

/// A response whose head can be classed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an HTTP response",
    note = "for a value read from a response, use `cb_middleware::http::classify_errors`",
    note = "a `reqwest::Response` needs cb-middleware's `reqwest` feature"
)]
pub trait HttpResponse {
    /// The response's status.
    fn status(&self) -> StatusCode;

    /// The response's headers.
    fn headers(&self) -> &HeaderMap;

    /// The error for which this process made the response, which [`error_response`] leaves in its
    /// extensions. A response that came over a network has none.
    fn breaker_error(&self) -> Option<&BreakerError> {
        None
    }
}

impl<B> HttpResponse for http::Response<B> {
    fn status(&self) -> StatusCode {
        self.status()
    }

    fn headers(&self) -> &HeaderMap {
        self.headers()
    }

    fn breaker_error(&self) -> Option<&BreakerError> {
        self.extensions().get()
    }
}

#[cfg(feature = "reqwest")]
impl HttpResponse for reqwest::Response {
    fn status(&self) -> StatusCode {
        self.status()
    }

    fn headers(&self) -> &HeaderMap {
        self.headers()
    }

    fn breaker_error(&self) -> Option<&BreakerError> {
        self.extensions().get()
    }
}

/// An empty 503 with `Retry-After` for a rejection, or an empty 504 for a timeout.
///
/// The error itself is in the response's extensions, so that a breaker further out does not count a
/// rejection as a failure. Nothing sent names the breaker.
#[must_use]
pub fn error_response<B: Default>(error: &BreakerError) -> http::Response<B> {
    let mut response = http::Response::<B>::default();
    *response.status_mut() = match error.kind() {
        cb_core::ErrorKind::TimedOut => StatusCode::GATEWAY_TIMEOUT,
        _ => StatusCode::SERVICE_UNAVAILABLE,
    };
    if let Some(wait) = error.retry_after() {
        // Rounded up, so that a caller who obeys it does not come back too early.
        let seconds = wait.as_secs().saturating_add(u64::from(wait.subsec_nanos() > 0));
        response.headers_mut().insert(RETRY_AFTER, seconds.into());
    }
    response.extensions_mut().insert(error.clone());
    response
}
