//! What a protocol makes of a service's results. Users can't name any of it.

use std::sync::Arc;

use cb_core::Outcome;
use cb_core::call::Transfer;

/// A builder's `classify`.
pub type Classify<T, E> = Arc<dyn Fn(&Result<T, E>) -> Outcome + Send + Sync>;

/// Reads the results of a service that returns `Result<T, E>`.
#[diagnostic::on_unimplemented(
    message = "this layer does not fit a service that returns `Result<{T}, {E}>`",
    note = "`BreakerLayer::http` needs a response of `http` or reqwest, and an error that is `cb_middleware::http::HttpError`",
    note = "`BreakerLayer::grpc` needs a response body that is `Default`"
)]
pub trait Judge<T, E> {
    /// What the caller gets for a `T`.
    type Response;

    /// What `result` says about the service, unless there is a [`Classify`].
    fn classify(result: &Result<T, E>) -> Outcome;

    /// What `result` says about the request that it answers.
    fn progress(_result: &Result<T, E>) -> Progress {
        Progress::Over
    }

    /// Whether more of `response` is to come, which could still fail.
    fn has_body(response: &T) -> bool;

    /// Has the body of `response` report to `transfer`.
    fn deliver(
        response: T,
        transfer: Option<Transfer>,
        classify: Option<&Classify<T, E>>,
    ) -> Self::Response;
}

/// How far the server has got with a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// It has answered, or was never reached.
    Over,
    /// It may still be working on it.
    Unknown,
    /// It has answered with 409.
    Conflict,
}

/// A builder whose responses have a body.
#[diagnostic::on_unimplemented(
    message = "`idle_timeout` needs a response with a body",
    note = "start from `BreakerLayer::http` or `BreakerLayer::grpc`"
)]
pub trait HasBodies {}
