//! Telling the server's faults from the caller's own.

use std::convert::Infallible;
use std::error::Error;
use std::{io, iter};

use cb_core::{BreakerError, CallError, Outcome};

/// An error that can say whose fault it is. For a type of your own, ask the error that it wraps:
///
/// ```
/// use cb_core::{BreakerError, Outcome};
/// use cb_middleware::http::HttpError;
///
/// enum ApiError {
///     Transport(std::io::Error),
///     Breaker(BreakerError),
///     InvalidInput,
/// }
///
/// impl HttpError for ApiError {
///     fn outcome(&self) -> Outcome {
///         match self {
///             Self::Transport(error) => error.outcome(),
///             Self::Breaker(error) => error.outcome(),
///             Self::InvalidInput => Outcome::Ignore,
///         }
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "it is not known what a `{Self}` says about an HTTP server",
    note = "for an error of hyper or reqwest, turn on cb-middleware's feature of that name",
    note = "for an error type of your own, implement `cb_middleware::http::HttpError`"
)]
pub trait HttpError {
    /// What this error says about the server.
    fn outcome(&self) -> Outcome;
}

impl HttpError for Infallible {
    fn outcome(&self) -> Outcome {
        match *self {}
    }
}

impl<E: HttpError> HttpError for CallError<E> {
    fn outcome(&self) -> Outcome {
        match self {
            Self::Breaker(error) => error.outcome(),
            Self::Inner(error) => error.outcome(),
        }
    }
}

impl<E: HttpError + ?Sized> HttpError for Box<E> {
    fn outcome(&self) -> Outcome {
        E::outcome(self)
    }
}

#[cfg(feature = "reqwest")]
impl HttpError for anyhow::Error {
    fn outcome(&self) -> Outcome {
        by_causes(self.as_ref())
    }
}

macro_rules! classed_by_causes {
    ($($error:ty),*) => {$(
        impl HttpError for $error {
            fn outcome(&self) -> Outcome {
                by_causes(self)
            }
        }
    )*};
}

classed_by_causes!(dyn Error, dyn Error + Send + Sync, io::Error, http::Error, BreakerError);
#[cfg(feature = "hyper")]
classed_by_causes!(hyper::Error, hyper_util::client::legacy::Error);
#[cfg(feature = "reqwest")]
classed_by_causes!(reqwest::Error, reqwest_middleware::Error);

/// An error is a failure, unless it or one of its causes is known to mean something else.
fn by_causes(error: &(dyn Error + 'static)) -> Outcome {
    iter::successors(Some(error), |&error| cause(error))
        .find_map(recognise)
        .unwrap_or(Outcome::Failure)
}

/// `source`, but for the wrappers whose `source` passes over the error that they hold.
fn cause<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a (dyn Error + 'static)> {
    if let Some(error) = error.downcast_ref::<io::Error>() {
        return Some(error.get_ref()?);
    }
    #[cfg(feature = "reqwest")]
    match error.downcast_ref() {
        Some(reqwest_middleware::Error::Reqwest(error)) => return Some(error),
        Some(reqwest_middleware::Error::Middleware(error)) => return Some(error.as_ref()),
        None => {}
    }
    #[cfg(feature = "reqwest")]
    match error.downcast_ref::<CallError<reqwest::Error>>() {
        Some(CallError::Inner(error)) => return Some(error),
        Some(CallError::Breaker(error)) => return Some(error),
        None => {}
    }
    error.source()
}

fn recognise(error: &(dyn Error + 'static)) -> Option<Outcome> {
    #[cfg(feature = "reqwest")]
    if let Some(error) = error.downcast_ref::<reqwest::Error>() {
        return match error.status() {
            Some(status) if super::is_failure(status) => Some(Outcome::Failure),
            Some(_) => Some(Outcome::Success),
            // A redirect error is the client's own policy at work, on a server that answers.
            None => (error.is_builder() || error.is_redirect()).then_some(Outcome::Ignore),
        };
    }
    is_local(error).then_some(Outcome::Ignore)
}

/// Whether the request went wrong on our side, so that the server never had a fair try at it.
fn is_local(error: &(dyn Error + 'static)) -> bool {
    #[cfg(feature = "hyper")]
    {
        // Chiefly the request's own body: in a gateway, a caller who hangs up during an upload.
        if let Some(error) = error.downcast_ref::<hyper::Error>() {
            return error.is_user();
        }
        // Its kinds are private. Those for a bad URI, method or version are the ones with no cause.
        if let Some(error) = error.downcast_ref::<hyper_util::client::legacy::Error>() {
            return error.source().is_none();
        }
    }
    error.is::<http::Error>()
        || error.is::<http::uri::InvalidUri>()
        || error.is::<http::header::InvalidHeaderName>()
        || error.is::<http::header::InvalidHeaderValue>()
        || error.downcast_ref().is_some_and(|error: &BreakerError| error.kind().is_refusal())
}
