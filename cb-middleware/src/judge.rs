//! What a protocol makes of a service's results. Users can't name any of it.

use std::sync::Arc;

use cb_core::Outcome;
use cb_core::call::Transfer;

/// A builder's `classify`.
pub type Classify<T, E> = Arc<dyn Fn(&Result<T, E>) -> Outcome + Send + Sync>;

/// Reads the responses of a service that returns `Result<T, E>`.
#[diagnostic::on_unimplemented(
    message = "this layer does not fit a service whose response is `{T}`",
    note = "`BreakerLayer::http` needs a response of `http` or reqwest",
    note = "`BreakerLayer::grpc` needs a response body that is `Default`"
)]
pub trait Judge<T, E> {
    /// What the caller gets for a `T`.
    type Response;

    /// What `response` says about the service, unless there is a [`Classify`].
    fn classify(response: &T) -> Outcome;

    /// What `response` says about the request that it answers.
    fn progress(_response: &T) -> Progress {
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

/// Reads a service's errors.
///
/// These are functions and not a trait, so that the service puts no bound on `E`. In a spawned task
/// the compiler can't prove even `'static` of a `BoxError`.
pub(crate) struct Errors<E> {
    pub(crate) outcome: fn(&E) -> Outcome,
    pub(crate) is_connect: fn(&E) -> bool,
}

impl<E> Errors<E> {
    /// Every error is a failure, but for a refusal in this process.
    #[cfg(feature = "tower")]
    pub(crate) fn plain() -> Self
    where
        E: 'static,
    {
        use crate::causes::{chain, is_refusal, of_service};

        let outcome = |error: &E| match of_service(error) {
            Some(error) if chain(error).any(is_refusal) => Outcome::Ignore,
            _ => Outcome::Failure,
        };
        Self { outcome, is_connect: |_| false }
    }

    #[cfg(feature = "http")]
    pub(crate) fn http() -> Self
    where
        E: crate::http::HttpError,
    {
        Self { outcome: E::outcome, is_connect: E::is_connect }
    }

    /// As for HTTP, if we know the type: tonic takes a transport with any.
    #[cfg(feature = "tonic")]
    pub(crate) fn grpc() -> Self
    where
        E: 'static,
    {
        let outcome = |error: &E| {
            crate::causes::of_service(error).map_or(Outcome::Failure, crate::http::fault::outcome)
        };
        Self { outcome, is_connect: |_| false }
    }
}

impl<E> Clone for Errors<E> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<E> Copy for Errors<E> {}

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
