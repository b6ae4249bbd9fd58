//! What a layer makes of results, and the form in which its caller gets errors.

use std::marker::PhantomData;

use cb_core::{BreakerError, CallError, Outcome};

/// How a layer treats an inner service that returns `Result<T, E>`.
#[diagnostic::on_unimplemented(
    message = "this layer does not fit a service that returns `Result<{T}, {E}>`",
    note = "`BreakerLayer::http` needs an HTTP response, and an error that is `cb_middleware::http::HttpError`",
    note = "`flatten_errors` needs an error type that is `From<BreakerError>`",
    note = "`error_responses` and `BreakerLayer::grpc` need a response body that is `Default`"
)]
pub trait Protocol<T, E>: Sealed {
    /// The error type of the protected service.
    type Error: From<E>;

    /// What `result` says about the service, unless the layer was given a `classify`.
    fn classify(result: &Result<T, E>) -> Outcome;

    /// What the caller gets for a rejection or a timeout.
    ///
    /// # Errors
    /// `error` in the caller's type, unless it becomes a response.
    fn report(error: BreakerError) -> Result<T, Self::Error>;
}

pub trait Sealed {}

/// For any service: every `Err` is a failure, and errors are [`CallError`]s.
#[derive(Clone, Copy, Debug)]
pub struct Plain;

impl Sealed for Plain {}

impl<T, E> Protocol<T, E> for Plain {
    type Error = CallError<E>;

    #[inline]
    fn classify(result: &Result<T, E>) -> Outcome {
        if result.is_ok() { Outcome::Success } else { Outcome::Failure }
    }

    #[inline]
    fn report(error: BreakerError) -> Result<T, CallError<E>> {
        Err(CallError::Breaker(error))
    }
}

/// As `P`, but the breaker's errors are converted into the inner service's error type.
#[derive(Debug)]
pub struct Flattened<P>(PhantomData<P>);

impl<P> Sealed for Flattened<P> {}

impl<P: Protocol<T, E>, T, E: From<BreakerError>> Protocol<T, E> for Flattened<P> {
    type Error = E;

    #[inline]
    fn classify(result: &Result<T, E>) -> Outcome {
        P::classify(result)
    }

    #[inline]
    fn report(error: BreakerError) -> Result<T, E> {
        Err(error.into())
    }
}

#[cfg(feature = "http")]
pub use for_http::{Http, Responses};

#[cfg(feature = "http")]
mod for_http {
    use super::{BreakerError, CallError, Outcome, PhantomData, Protocol, Sealed};
    use crate::http::{HttpError, HttpResponse, classify, error_response};

    /// For HTTP: results go to [`classify`], and errors are [`CallError`]s.
    #[derive(Clone, Copy, Debug)]
    pub struct Http;

    impl Sealed for Http {}

    impl<T: HttpResponse, E: HttpError> Protocol<T, E> for Http {
        type Error = CallError<E>;

        #[inline]
        fn classify(result: &Result<T, E>) -> Outcome {
            classify(result)
        }

        fn report(error: BreakerError) -> Result<T, CallError<E>> {
            Err(CallError::Breaker(error))
        }
    }

    /// As `P`, but a rejection is a 503 with `Retry-After` and a timeout a 504.
    #[derive(Debug)]
    pub struct Responses<P>(PhantomData<P>);

    impl<P> Sealed for Responses<P> {}

    impl<P: Protocol<http::Response<B>, E>, B: Default, E> Protocol<http::Response<B>, E>
        for Responses<P>
    {
        type Error = E;

        #[inline]
        fn classify(result: &Result<http::Response<B>, E>) -> Outcome {
            P::classify(result)
        }

        fn report(error: BreakerError) -> Result<http::Response<B>, E> {
            Ok(error_response(&error))
        }
    }
}
