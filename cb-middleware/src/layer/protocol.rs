//! What a layer makes of results, and the form in which its caller gets errors.

use std::marker::PhantomData;

use cb_core::call::Transfer;
use cb_core::{BreakerError, CallError, Outcome};

use crate::judge::{Classify, HasBodies, Judge};

/// How a layer treats an inner service that returns `Result<T, E>`. Only this crate implements it.
#[diagnostic::on_unimplemented(
    message = "this layer does not fit a service that returns `Result<{T}, {E}>`",
    note = "`BreakerLayer::http` needs a response of `http` or reqwest",
    note = "`flatten_errors` needs an error type that is `From<BreakerError>`",
    note = "`error_responses` needs an `http::Response`, and `BreakerLayer::grpc` one whose body is `Default`"
)]
pub trait Protocol<T, E> {
    /// The response type of the protected service.
    type Response;

    /// The error type of the protected service.
    type Error: From<E>;

    /// What reads the inner service's results.
    type Judge: Judge<T, E, Response = Self::Response>;

    /// What the caller gets for a rejection or a timeout.
    ///
    /// # Errors
    /// `error` in the caller's type, unless it becomes a response.
    fn report(error: BreakerError) -> Result<Self::Response, Self::Error>;
}

/// For any service: an `Err` is a failure, and errors are [`CallError`]s.
///
/// A rejection by a breaker or by tower's `LoadShed` is ignored, in a `BoxError`, an `io::Error`, an
/// error of the libraries that this crate knows, or a `CallError` of one of those.
#[derive(Clone, Copy, Debug)]
pub struct Plain;

impl<T, E> Judge<T, E> for Plain {
    type Response = T;

    #[inline]
    fn classify(_: &T) -> Outcome {
        Outcome::Success
    }

    #[inline]
    fn has_body(_: &T) -> bool {
        false
    }

    #[inline]
    fn deliver(response: T, _: Option<Transfer>, _: Option<&Classify<T, E>>) -> T {
        response
    }
}

impl<T, E> Protocol<T, E> for Plain {
    type Response = T;
    type Error = CallError<E>;
    type Judge = Self;

    #[inline]
    fn report(error: BreakerError) -> Result<T, CallError<E>> {
        Err(CallError::Breaker(error))
    }
}

/// As `P`, but the breaker's errors are converted into the inner service's error type.
#[derive(Debug)]
pub struct Flattened<P>(PhantomData<P>);

impl<P: HasBodies> HasBodies for Flattened<P> {}

impl<P: Protocol<T, E>, T, E: From<BreakerError>> Protocol<T, E> for Flattened<P> {
    type Response = P::Response;
    type Error = E;
    type Judge = P::Judge;

    #[inline]
    fn report(error: BreakerError) -> Result<P::Response, E> {
        Err(error.into())
    }
}

#[cfg(feature = "http")]
pub use for_http::Responses;

#[cfg(feature = "http")]
mod for_http {
    use super::{BreakerError, CallError, HasBodies, Judge, PhantomData, Protocol};
    use crate::http::error_response;
    use crate::http::judge::Http;

    impl<T, E> Protocol<T, E> for Http
    where
        Self: Judge<T, E>,
    {
        type Response = <Self as Judge<T, E>>::Response;
        type Error = CallError<E>;
        type Judge = Self;

        fn report(error: BreakerError) -> Result<Self::Response, CallError<E>> {
            Err(CallError::Breaker(error))
        }
    }

    /// As `P`, but a rejection is a 503 with `Retry-After` and a timeout a 504.
    #[derive(Debug)]
    pub struct Responses<P>(PhantomData<P>);

    impl<P: HasBodies> HasBodies for Responses<P> {}

    impl<P: Protocol<T, E, Response = http::Response<B>>, B: Default, T, E> Protocol<T, E>
        for Responses<P>
    {
        type Response = http::Response<B>;
        type Error = E;
        type Judge = P::Judge;

        fn report(error: BreakerError) -> Result<http::Response<B>, E> {
            Ok(error_response(&error))
        }
    }
}
