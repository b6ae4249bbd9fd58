//! How the layer reads gRPC results.

use std::fmt;

use cb_core::call::Transfer;
use cb_core::{BreakerError, Outcome};
use http::header::CONTENT_TYPE;
use http::{HeaderMap, Response, StatusCode};
use tonic::Status;

use super::{GrpcBody, error_status, status};
use crate::http::body::BodyRules;
use crate::http::{BreakerBody, classify_head};
use crate::judge::{Classify, HasBodies, Judge};
use crate::layer::Protocol;

/// The rules for gRPC below a generated client or above a server.
///
/// A response is classed by the `grpc-status` in its head or its trailers, and one that is not gRPC
/// as plain HTTP. The breaker's own errors become statuses, as by [`error_status`].
#[derive(Clone, Copy, Debug)]
pub struct Grpc;

impl HasBodies for Grpc {}

impl<B: Default, E> Protocol<Response<B>, E> for Grpc {
    type Response = Response<GrpcBody<B, E>>;
    type Error = E;
    type Judge = Self;

    fn report(error: BreakerError) -> Result<Self::Response, E> {
        Ok(error_status(&error).into_http())
    }
}

impl<B: Default, E> Judge<Response<B>, E> for Grpc {
    type Response = Response<GrpcBody<B, E>>;

    #[inline]
    fn classify(response: &Response<B>) -> Outcome {
        (response.extensions().get().map(status::classify_own))
            .or_else(|| status::classify_sent(response.headers()))
            .unwrap_or_else(|| classify_head(response))
    }

    #[inline]
    fn has_body(response: &Response<B>) -> bool {
        !response.headers().contains_key(Status::GRPC_STATUS)
    }

    #[inline]
    fn deliver(
        response: Response<B>,
        transfer: Option<Transfer>,
        classify: Option<&Classify<Response<B>, E>>,
    ) -> Self::Response {
        let trailers = Trailers { are_due: is_grpc(&response), classify: classify.cloned() };
        response.map(|body| BreakerBody::new(body, transfer, trailers))
    }
}

/// A server may also serve plain HTTP, or gRPC-Web, whose trailers are part of the data.
fn is_grpc<B>(response: &Response<B>) -> bool {
    let content_type = response.headers().get(CONTENT_TYPE);
    let rest = content_type.and_then(|value| value.as_bytes().strip_prefix(b"application/grpc"));
    response.status() == StatusCode::OK && rest.is_some_and(|rest| !rest.starts_with(b"-"))
}

/// How a [`GrpcBody`] reads its trailers.
pub struct Trailers<B, E> {
    /// Whether it is a fault to end without a status.
    are_due: bool,
    classify: Option<Classify<Response<B>, E>>,
}

impl<B: Default, E> BodyRules for Trailers<B, E> {
    fn ended(&self, trailers: Option<&HeaderMap>) -> Outcome {
        let with_status = trailers.filter(|trailers| trailers.contains_key(Status::GRPC_STATUS));
        let outcome = with_status.and_then(|trailers| match &self.classify {
            Some(classify) => {
                let mut response = Response::<B>::default();
                response.headers_mut().clone_from(trailers);
                Some(classify(&Ok(response)))
            }
            None => status::classify_sent(trailers),
        });
        outcome.unwrap_or(if self.are_due { Outcome::Failure } else { Outcome::Success })
    }

    fn timed_out(&self, error: &BreakerError) -> Option<HeaderMap> {
        let mut trailers = HeaderMap::new();
        error_status(error).add_header(&mut trailers).ok()?;
        self.are_due.then_some(trailers)
    }
}

impl<B, E> Default for Trailers<B, E> {
    fn default() -> Self {
        Self { are_due: false, classify: None }
    }
}

impl<B, E> fmt::Debug for Trailers<B, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Trailers").field("are_due", &self.are_due).finish_non_exhaustive()
    }
}
