//! What a gRPC status says about the server.
//!
//! | Status | Outcome |
//! |---|---|
//! | `UNAVAILABLE`, `DEADLINE_EXCEEDED`, `RESOURCE_EXHAUSTED`, `INTERNAL`, `UNKNOWN`, `DATA_LOSS` | Failure, with `grpc-retry-pushback-ms` as its hint |
//! | `CANCELLED` | Ignored, unless it is tonic's report of a timeout or a lost connection |
//! | Any other | Success: the server answered |

use std::error::Error;
use std::time::Duration;

use cb_core::{BreakerError, ErrorKind, Outcome};
use http::HeaderMap;
use tonic::metadata::MetadataValue;
use tonic::{Code, Status};

use crate::http::classify_head;
use crate::http::retry_after::whole_number;
use crate::layer::{BreakerService, Protocol, Sealed};

const PUSHBACK: &str = "grpc-retry-pushback-ms";

/// tonic reports a timeout as `CANCELLED` with this message: as it is read, and as it is sent.
const TIMEOUT_MESSAGES: [&[u8]; 2] = [b"Timeout expired", b"Timeout%20expired"];

/// Classes the result of a call on a tonic client. It fits the attribute's `classify`, where it
/// also sees a status that arrives in trailers:
///
/// ```
/// use cb_core::{CallError, circuit_breaker};
/// use tonic::{Status, transport::Channel};
/// use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};
///
/// #[circuit_breaker(failure_rate = "50%", classify = cb_middleware::grpc::classify)]
/// async fn check(client: &mut HealthClient<Channel>) -> Result<i32, CallError<Status>> {
///     Ok(client.check(HealthCheckRequest::default()).await?.get_ref().status)
/// }
/// ```
pub fn classify<T, E: GrpcError>(result: &Result<T, E>) -> Outcome {
    result.as_ref().map_or_else(E::outcome, |_| Outcome::Success)
}

/// An error that holds a gRPC status. For a type of your own, ask the status that it wraps.
#[diagnostic::on_unimplemented(
    message = "it is not known what a `{Self}` says about a gRPC server",
    note = "return `tonic::Status` or `CallError<Status>`, or implement `cb_middleware::grpc::GrpcError`"
)]
pub trait GrpcError {
    /// What this error says about the server.
    fn outcome(&self) -> Outcome;
}

impl GrpcError for Status {
    fn outcome(&self) -> Outcome {
        // Only a status that tonic made from a transport error has a source.
        let broke_off = self.source().is_some() || is_timeout(self.message().as_bytes());
        classify_code(self.code(), broke_off, self.metadata().as_ref())
    }
}

impl<E: GrpcError> GrpcError for cb_core::CallError<E> {
    fn outcome(&self) -> Outcome {
        match self {
            Self::Breaker(error) => crate::http::HttpError::outcome(error),
            Self::Inner(error) => error.outcome(),
        }
    }
}

fn classify_code(code: Code, broke_off: bool, headers: &HeaderMap) -> Outcome {
    match code {
        Code::Unavailable
        | Code::DeadlineExceeded
        | Code::ResourceExhausted
        | Code::Internal
        | Code::Unknown
        | Code::DataLoss => {
            let pushback = headers.get(PUSHBACK).and_then(whole_number).map(Duration::from_millis);
            pushback.map_or(Outcome::Failure, Outcome::RetryAfter)
        }
        Code::Cancelled if broke_off => Outcome::Failure,
        Code::Cancelled => Outcome::Ignore,
        _ => Outcome::Success,
    }
}

fn is_timeout(message: &[u8]) -> bool {
    TIMEOUT_MESSAGES.contains(&message)
}

/// The rules for gRPC below a generated client or above a server.
///
/// A response is classed by the `grpc-status` in its head, or as plain HTTP if it has none, and
/// every transport error is a failure. A status in trailers, after the head, is not seen.
/// The breaker's own errors become responses, as by [`error_status`].
#[derive(Clone, Copy, Debug)]
pub struct Grpc;

/// A tonic channel or server behind [`BreakerLayer::grpc`](crate::BreakerLayer::grpc), whatever its options.
pub type GrpcBreaker<S> = BreakerService<S, http::Request<tonic::body::Body>, Grpc>;

impl Sealed for Grpc {}

impl<B: Default, E> Protocol<http::Response<B>, E> for Grpc {
    type Error = E;

    #[inline]
    fn classify(result: &Result<http::Response<B>, E>) -> Outcome {
        let Ok(response) = result else { return Outcome::Failure };
        let headers = response.headers();
        let Some(code) = headers.get("grpc-status") else {
            return classify_head(response.status(), headers);
        };
        let timed_out = headers.get("grpc-message").is_some_and(|text| is_timeout(text.as_bytes()));
        classify_code(Code::from_bytes(code.as_bytes()), timed_out, headers)
    }

    fn report(error: BreakerError) -> Result<http::Response<B>, E> {
        Ok(error_status(&error).into_http())
    }
}

/// `DEADLINE_EXCEEDED` for a timeout, or `UNAVAILABLE` with `grpc-retry-pushback-ms` for a
/// rejection. The message gives the reason, and does not name the breaker.
#[must_use]
pub fn error_status(error: &BreakerError) -> Status {
    let code = match error.kind() {
        ErrorKind::TimedOut => Code::DeadlineExceeded,
        _ => Code::Unavailable,
    };
    let mut status = Status::new(code, error.kind().to_string());
    if let Some(wait) = error.retry_after() {
        // gRPC clients read it as a signed 32-bit number.
        let millis = i32::try_from(wait.as_nanos().div_ceil(1_000_000)).unwrap_or(i32::MAX);
        status.metadata_mut().insert(PUSHBACK, MetadataValue::from(millis));
    }
    status
}
