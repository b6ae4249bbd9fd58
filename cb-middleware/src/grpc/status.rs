//! Classing a status, whether it is a `Status` or still in a response's head or trailers.

use std::error::Error;
use std::ptr;
use std::time::Duration;

use cb_core::Outcome;
use http::{HeaderMap, HeaderValue};
use tonic::{Code, Status};

use crate::causes::{self, Cause};
use crate::http::fault;
use crate::http::retry_after::whole_number;

pub(super) const PUSHBACK: &str = "grpc-retry-pushback-ms";

/// Only a status's metadata survives tonic's passing it on, and metadata is also sent. So the mark
/// of a refusal in this process is not the header's text but its address, which a copy that came
/// over a network doesn't have.
const REFUSAL_HEADER: &str = "breaker-rejection";
static REFUSAL: HeaderValue = HeaderValue::from_static("true");

pub(super) fn mark_as_refusal(headers: &mut HeaderMap) {
    headers.insert(REFUSAL_HEADER, REFUSAL.clone());
}

fn is_marked_as_refusal(headers: &HeaderMap) -> bool {
    headers.get(REFUSAL_HEADER).is_some_and(|mark| ptr::eq(mark.as_bytes(), REFUSAL.as_bytes()))
}

// tonic tells these cases apart only by their messages.
const TIMEOUT: &str = "Timeout expired";
const LOAD_SHED: &str = "Too many active requests for the connection";
const BROKEN_BODY: &str = "error reading a body from connection";

/// Whether `message` is a server's complaint that it could not read the request.
fn blames_request(message: &str) -> bool {
    matches!(message, "Missing request message." | "More than one request message.")
        || message.ends_with(", while sending request")
}

/// Whether `message` says that a message was malformed. A client says the same of a response.
fn is_undecodable(message: &str) -> bool {
    [
        "failed to decode Protobuf message",
        "Unexpected EOF decoding stream",
        "protocol error: received message with compressed-flag",
        "Error decompressing: size limit",
    ]
    .iter()
    .any(|start| message.starts_with(start))
}

pub(super) fn classify(status: &Status) -> Outcome {
    let (message, metadata) = (status.message(), status.metadata().as_ref());
    // Only a status that tonic made from another error has a source.
    let source = status.source();
    if source.is_some_and(|source| fault::outcome(source) == Outcome::Ignore)
        || is_marked_as_refusal(metadata)
        // A server's load shedding comes with its response's headers.
        || (message == LOAD_SHED && metadata.is_empty())
    {
        return Outcome::Ignore;
    }
    match status.code() {
        Code::Internal if blames_request(message) => Outcome::Ignore,
        Code::Unavailable => by_pushback(metadata).unwrap_or(Outcome::Failure),
        Code::ResourceExhausted => by_pushback(metadata).unwrap_or(Outcome::NoRetry),
        Code::DeadlineExceeded | Code::Internal | Code::Unknown | Code::DataLoss => {
            Outcome::NoRetry
        }
        Code::Cancelled if source.is_some_and(was_never_sent) => Outcome::Failure,
        Code::Cancelled if source.is_some() || message == TIMEOUT => Outcome::NoRetry,
        Code::Cancelled => Outcome::Ignore,
        _ => Outcome::Success,
    }
}

/// A pushback that is negative or can't be read means "do not retry" (gRFC A6).
fn by_pushback(metadata: &HeaderMap) -> Option<Outcome> {
    let millis = whole_number(metadata.get(PUSHBACK)?);
    Some(millis.map(Duration::from_millis).map_or(Outcome::NoRetry, Outcome::RetryAfter))
}

fn was_never_sent(error: &Cause) -> bool {
    causes::chain(error).any(|cause| cause.downcast_ref().is_some_and(hyper::Error::is_canceled))
}

/// Classes the status that a server in this process has put in a response's head.
pub(super) fn classify_own(status: &Status) -> Outcome {
    // A status that a handler passes on from a call of its own has that response's headers.
    let is_from_request = status.metadata().is_empty()
        && (is_undecodable(status.message()) || status.message().ends_with(BROKEN_BODY));
    if is_from_request { Outcome::Ignore } else { classify(status) }
}

/// Classes the status in a response's head or trailers, if there is one.
#[inline]
pub(super) fn classify_sent(headers: &HeaderMap) -> Option<Outcome> {
    let code = Code::from_bytes(headers.get(Status::GRPC_STATUS)?.as_bytes());
    if code == Code::Ok {
        return Some(Outcome::Success);
    }
    let mut headers = headers.clone();
    // tonic panics on details that are not base64.
    headers.remove(Status::GRPC_STATUS_DETAILS);
    let status = Status::from_header_map(&headers)?;
    Some(if is_undecodable(status.message()) { Outcome::Ignore } else { classify(&status) })
}
