//! Finding an error's causes, however it is wrapped.

use std::convert::Infallible;
use std::error::Error;
use std::fmt::{Debug, Display};
use std::{io, iter};

use cb_core::{BreakerError, CallError};
use tower::BoxError;
use tower::load_shed::error::Overloaded;

pub(crate) type Cause = dyn Error + 'static;

/// Whether a breaker or tower's `LoadShed` turned the request away, in this process.
pub(crate) fn is_refusal(cause: &Cause) -> bool {
    cause.is::<Overloaded>()
        || cause.is::<cb_core::call::Refused>()
        || cause.downcast_ref().is_some_and(|error: &BreakerError| error.kind().is_refusal())
}

/// `error`, and then each of its causes.
pub(crate) fn chain(error: &Cause) -> impl Iterator<Item = &Cause> {
    iter::successors(Some(error), |&error| cause(error))
}

/// `source`, but for the wrappers whose `source` passes over the error that they hold.
fn cause(error: &Cause) -> Option<&Cause> {
    if let Some(error) = error.downcast_ref::<io::Error>() {
        return Some(error.get_ref()?);
    }
    #[cfg(feature = "reqwest")]
    match error.downcast_ref() {
        Some(reqwest_middleware::Error::Reqwest(error)) => return Some(error),
        Some(reqwest_middleware::Error::Middleware(error)) => return Some(error.as_cause()),
        None => {}
    }
    KNOWN.iter().find_map(|known| (known.in_call_error)(error)).or_else(|| error.source())
}

/// A service's `error` as an `Error`, if we know its type. tower asks nothing of it.
#[cfg(feature = "tower")]
pub(crate) fn of_service(error: &dyn std::any::Any) -> Option<&Cause> {
    KNOWN.iter().find_map(|known| (known.in_any)(error))
}

/// An error type that we can look inside.
pub(crate) trait AsCause: Debug + Display + 'static {
    fn as_cause(&self) -> &Cause;
}

/// Finds an error of one such type where only its type can tell that it is there.
struct Known {
    /// A `CallError` can't give an error of any type as its source.
    in_call_error: fn(&Cause) -> Option<&Cause>,
    #[cfg(feature = "tower")]
    in_any: fn(&dyn std::any::Any) -> Option<&Cause>,
}

impl Known {
    /// Two breakers in one stack give a `CallError<CallError<E>>`.
    const fn of<E: AsCause>() -> Self {
        Self {
            in_call_error: |error| match (error.downcast_ref(), error.downcast_ref()) {
                (Some(CallError::<E>::Inner(inner)), _) => Some(inner.as_cause()),
                (_, Some(CallError::<CallError<E>>::Inner(inner))) => Some(inner),
                _ => None,
            },
            #[cfg(feature = "tower")]
            in_any: |error| match error.downcast_ref::<CallError<E>>() {
                Some(error) => Some(error),
                None => error.downcast_ref().map(E::as_cause),
            },
        }
    }
}

/// Lists the known types. Those after the semicolon are an `Error` as they stand.
macro_rules! known {
    ($($(#[$if_wrapper:meta])? $wrapper:ty),*; $($(#[$if_error:meta])? $error:ty,)*) => {
        const KNOWN: &[Known] = &[
            $($(#[$if_wrapper])? Known::of::<$wrapper>(),)*
            $($(#[$if_error])? Known::of::<$error>(),)*
        ];

        $($(#[$if_error])? impl AsCause for $error {
            fn as_cause(&self) -> &Cause {
                self
            }
        })*
    };
}

known! {
    BoxError, Box<Cause>, #[cfg(feature = "reqwest")] anyhow::Error;
    Infallible,
    io::Error,
    BreakerError,
    Overloaded,
    #[cfg(feature = "http")] http::Error,
    #[cfg(all(feature = "http", any(feature = "reqwest", feature = "tower")))] crate::http::BodyError,
    #[cfg(feature = "hyper")] hyper::Error,
    #[cfg(feature = "hyper")] hyper_util::client::legacy::Error,
    #[cfg(feature = "reqwest")] reqwest::Error,
    #[cfg(feature = "reqwest")] reqwest_middleware::Error,
    #[cfg(feature = "tonic")] tonic::Status,
    #[cfg(feature = "tonic")] tonic::transport::Error,
}

impl AsCause for BoxError {
    fn as_cause(&self) -> &Cause {
        &**self
    }
}

impl AsCause for Box<Cause> {
    fn as_cause(&self) -> &Cause {
        &**self
    }
}

/// anyhow's own chain hides the type of an error that was boxed before it got there.
#[cfg(feature = "reqwest")]
impl AsCause for anyhow::Error {
    fn as_cause(&self) -> &Cause {
        self.downcast_ref().map_or_else(|| &**self as &Cause, BoxError::as_cause)
    }
}
