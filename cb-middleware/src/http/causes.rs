//! Telling the server's faults from our own side's, however an error is wrapped.

use std::convert::Infallible;
use std::error::Error;
use std::fmt::{Debug, Display};
use std::{io, iter};

use cb_core::{BreakerError, CallError, Outcome};
use tower::BoxError;
use tower::load_shed::error::Overloaded;

type Cause = dyn Error + 'static;

/// An error is a failure, unless it or one of its causes is known to mean something else.
pub(crate) fn outcome(error: &Cause) -> Outcome {
    chain(error).find_map(recognise).unwrap_or(Outcome::Failure)
}

pub(super) fn is_connect(error: &Cause) -> bool {
    chain(error).any(|cause| {
        #[cfg(feature = "hyper")]
        if let Some(error) = cause.downcast_ref::<hyper_util::client::legacy::Error>() {
            return error.is_connect();
        }
        let kind = cause.downcast_ref().map(io::Error::kind);
        kind == Some(io::ErrorKind::ConnectionRefused)
    })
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
        Some(reqwest_middleware::Error::Middleware(error)) => return Some(in_anyhow(error)),
        None => {}
    }
    IN_CALL_ERRORS.iter().find_map(|inside| inside(error)).or_else(|| error.source())
}

/// A `CallError` can't give an error of any type as its source, so we look in those that we know.
const IN_CALL_ERRORS: &[fn(&Cause) -> Option<&Cause>] = &[
    inside::<Infallible>,
    inside::<io::Error>,
    inside::<http::Error>,
    inside::<BreakerError>,
    inside::<Overloaded>,
    |error| inside_as::<BoxError>(error, |boxed| &**boxed),
    |error| inside_as::<Box<Cause>>(error, |boxed| &**boxed),
    #[cfg(any(feature = "reqwest", feature = "tower"))]
    inside::<super::BodyError>,
    #[cfg(feature = "hyper")]
    inside::<hyper::Error>,
    #[cfg(feature = "hyper")]
    inside::<hyper_util::client::legacy::Error>,
    #[cfg(feature = "reqwest")]
    inside::<reqwest::Error>,
    #[cfg(feature = "reqwest")]
    inside::<reqwest_middleware::Error>,
    #[cfg(feature = "reqwest")]
    |error| inside_as(error, in_anyhow),
    #[cfg(feature = "tonic")]
    inside::<tonic::Status>,
    #[cfg(feature = "tonic")]
    inside::<tonic::transport::Error>,
];

fn inside<E: Error + 'static>(error: &Cause) -> Option<&Cause> {
    inside_as::<E>(error, |inner| inner)
}

/// What `error` holds, if it is the `CallError<E>` of one breaker or of two.
fn inside_as<E: Debug + Display + 'static>(
    error: &Cause,
    as_cause: fn(&E) -> &Cause,
) -> Option<&Cause> {
    match (error.downcast_ref::<CallError<E>>(), error.downcast_ref::<CallError<CallError<E>>>()) {
        (Some(CallError::Inner(inner)), _) => Some(as_cause(inner)),
        (_, Some(CallError::Inner(inner))) => Some(inner),
        _ => None,
    }
}

/// anyhow's own chain hides the type of an error that was boxed before it got there.
#[cfg(feature = "reqwest")]
pub(crate) fn in_anyhow(error: &anyhow::Error) -> &Cause {
    match error.downcast_ref::<BoxError>() {
        Some(boxed) => &**boxed,
        None => error.as_ref(),
    }
}

fn recognise(error: &Cause) -> Option<Outcome> {
    #[cfg(feature = "reqwest")]
    if let Some(error) = error.downcast_ref::<reqwest::Error>() {
        return match error.status() {
            Some(status) if super::is_failure(status) => Some(Outcome::Failure),
            Some(_) => Some(Outcome::Success),
            // A redirect error is the client's own policy at work, on a server that answers.
            None => (error.is_builder() || error.is_redirect()).then_some(Outcome::Ignore),
        };
    }
    #[cfg(feature = "tonic")]
    if let Some(status) = error.downcast_ref::<tonic::Status>() {
        return Some(crate::grpc::GrpcError::outcome(status));
    }
    is_local(error).then_some(Outcome::Ignore)
}

/// Whether the request went wrong on our side, so that the server never had a fair try at it.
fn is_local(error: &Cause) -> bool {
    #[cfg(feature = "hyper")]
    {
        // Chiefly the request's own body: in a gateway, a caller who hangs up during an upload.
        if let Some(error) = error.downcast_ref::<hyper::Error>() {
            return error.is_user();
        }
        // Over HTTP/2, hyper drops that body's error and resets the stream. This is all that is left.
        if let Some(error) = error.downcast_ref::<h2::Error>() {
            return error.is_reset() && !error.is_remote() && !error.is_library();
        }
        // Its kinds are private. Those for a bad URI, method or version are the ones with no cause.
        if let Some(error) = error.downcast_ref::<hyper_util::client::legacy::Error>() {
            return error.source().is_none() || (error.is_connect() && has_bad_scheme(error));
        }
    }
    #[cfg(feature = "tonic")]
    if let Some(error) = error.downcast_ref::<tonic::ConnectError>() {
        return has_bad_scheme(error);
    }
    error.is::<http::Error>()
        || error.is::<http::uri::InvalidUri>()
        || error.is::<http::header::InvalidHeaderName>()
        || error.is::<http::header::InvalidHeaderValue>()
        || error.is::<Overloaded>()
        || error.downcast_ref().is_some_and(|error: &BreakerError| error.kind().is_refusal())
}

/// Connectors say so only in words. These are hyper-util's, hyper-rustls's and tonic's.
#[cfg(feature = "hyper")]
fn has_bad_scheme(error: &Cause) -> bool {
    const WORDS: [&str; 4] = [
        "invalid URL, ",
        "unsupported scheme",
        "missing scheme",
        "Connecting to HTTPS without TLS",
    ];
    let root = chain(error).last().unwrap_or(error).to_string();
    WORDS.iter().any(|words| root.starts_with(words))
}
