//! The errors that can say whose fault they are.

use std::convert::{Infallible, identity};
use std::error::Error;
use std::io;

use cb_core::{BreakerError, CallError, Outcome};

use super::fault;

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

    /// Whether no connection was made, so that the server can't have seen the request.
    fn is_connect(&self) -> bool {
        false
    }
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

    fn is_connect(&self) -> bool {
        matches!(self, Self::Inner(error) if error.is_connect())
    }
}

impl<E: HttpError + ?Sized> HttpError for Box<E> {
    fn outcome(&self) -> Outcome {
        E::outcome(self)
    }

    fn is_connect(&self) -> bool {
        E::is_connect(self)
    }
}

macro_rules! classed_by_causes {
    ($as_cause:expr; $($error:ty),*) => {$(
        impl HttpError for $error {
            fn outcome(&self) -> Outcome {
                fault::outcome($as_cause(self))
            }

            fn is_connect(&self) -> bool {
                fault::is_connect($as_cause(self))
            }
        }
    )*};
}

classed_by_causes!(identity; dyn Error, dyn Error + Send + Sync, io::Error, http::Error);
classed_by_causes!(identity; BreakerError, tower::load_shed::error::Overloaded);
#[cfg(any(feature = "reqwest", feature = "tower"))]
classed_by_causes!(identity; super::BodyError);
#[cfg(feature = "hyper")]
classed_by_causes!(identity; hyper::Error, hyper_util::client::legacy::Error);
#[cfg(feature = "reqwest")]
classed_by_causes!(identity; reqwest::Error, reqwest_middleware::Error);
#[cfg(feature = "reqwest")]
classed_by_causes!(crate::causes::AsCause::as_cause; anyhow::Error);
#[cfg(feature = "tonic")]
classed_by_causes!(identity; tonic::transport::Error, tonic::Status);
