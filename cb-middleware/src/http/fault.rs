//! Telling the server's faults from our own side's.

use std::io;

use cb_core::Outcome;

use crate::causes::{Cause, chain, is_refusal};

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
        use std::error::Error;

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
        || is_refusal(error)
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
