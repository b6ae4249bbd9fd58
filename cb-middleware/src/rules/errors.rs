use cb_core::{BreakerError, CallError};

/// The form in which a layer's caller gets errors. `T` and `E` are the inner service's.
#[diagnostic::on_unimplemented(
    message = "a rejection cannot be turned into a `{T}` or a `{E}`",
    note = "`flatten_errors` needs an error type that is `From<BreakerError>`",
    note = "`error_responses` and `BreakerLayer::grpc` need a response body that is `Default`"
)]
pub trait Errors<T, E> {
    /// The error type of the protected service.
    type Error: From<E>;

    /// What the caller gets for a rejection or a timeout.
    ///
    /// # Errors
    /// `error` in the caller's type, unless it becomes a response.
    fn report(error: BreakerError) -> Result<T, Self::Error>;
}

/// Errors are [`CallError`]s: the breaker's or the inner service's.
#[derive(Clone, Copy, Debug)]
pub struct CallErrors;

impl<T, E> Errors<T, E> for CallErrors {
    type Error = CallError<E>;

    #[inline]
    fn report(error: BreakerError) -> Result<T, CallError<E>> {
        Err(CallError::Breaker(error))
    }
}

/// The breaker's errors are converted into the inner service's error type.
#[derive(Clone, Copy, Debug)]
pub struct Flattened;

impl<T, E: From<BreakerError>> Errors<T, E> for Flattened {
    type Error = E;

    #[inline]
    fn report(error: BreakerError) -> Result<T, E> {
        Err(error.into())
    }
}
