//! What a gRPC status says about the server.
//!
//! | Status | Outcome |
//! |---|---|
//! | `UNAVAILABLE` | Failure, with `grpc-retry-pushback-ms` as its hint. It is not retried if that is negative or malformed |
//! | `RESOURCE_EXHAUSTED` | The same, but retried only with such a hint |
//! | `DEADLINE_EXCEEDED`, `INTERNAL`, `UNKNOWN`, `DATA_LOSS` | Failure. The call may have had its effect, so only a `retry_if` retries it |
//! | `CANCELLED` | Ignored, unless it is tonic's report of a timeout or a lost connection |
//! | A refusal in this process, a request that could not be encoded or decoded | Ignored |
//! | Any other | Success: the server answered |

mod judge;
mod status;

use cb_core::{BreakerError, ErrorKind, Outcome};
pub use judge::{Grpc, Trailers};
use tonic::metadata::MetadataValue;
use tonic::{Code, Status};

use crate::http::BreakerBody;
use crate::layer::BreakerService;

/// A tonic channel or server behind [`BreakerLayer::grpc`](crate::BreakerLayer::grpc), whatever its options.
pub type GrpcBreaker<S> = BreakerService<S, http::Request<tonic::body::Body>, Grpc>;

/// The body of a response from [`BreakerLayer::grpc`](crate::BreakerLayer::grpc), over a service whose
/// body is `B` and whose error is `E`.
pub type GrpcBody<B, E> = BreakerBody<B, Trailers<B, E>>;

/// Classes the result of a call on a tonic client. It fits the attribute's `classify`:
///
/// ```
/// use cb_core::{CallError, circuit_breaker};
/// use tonic::{Status, transport::Channel};
/// use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};
///
/// #[circuit_breaker(classify = cb_middleware::grpc::classify)]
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
        status::classify(self)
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

/// `DEADLINE_EXCEEDED` for a timeout, or `UNAVAILABLE` with `grpc-retry-pushback-ms` for a
/// rejection. The message gives the reason, and does not name the breaker.
///
/// A rejection is marked, so that no other breaker in this process counts it as a failure.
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
        status.metadata_mut().insert(status::PUSHBACK, MetadataValue::from(millis));
    }
    if error.kind().is_refusal() {
        status::mark_as_refusal(status.metadata_mut().as_mut());
    }
    status
}
