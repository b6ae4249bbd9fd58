//! The tower layer, its service and its future.

mod attempts;
mod future;
mod lend;
mod options;
mod service;
mod unsent;

use std::marker::PhantomData;

pub use attempts::{Attempts, Queued, Retried, Unqueued};
use cb_core::Breaker;
pub use future::ResponseFuture;
pub use options::Tower;
pub use service::BreakerService;

use crate::Builder;
use crate::builder::Protection;
#[cfg(feature = "tonic")]
use crate::grpc::Grpc;
#[cfg(feature = "http")]
use crate::http::Http;
use crate::rules::{CallErrors, EveryFailure, NoFallback, Unkeyed, Untimed};

/// Puts a breaker in front of a tower service. Every service it wraps shares that breaker.
///
/// ```
/// use std::{io, time::Duration};
/// use cb_core::{Breaker, CallError};
/// use cb_middleware::BreakerLayer;
/// use tower::{ServiceBuilder, ServiceExt};
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let stock = Breaker::builder("stock").failure_rate(50.0).register()?;
/// let service = ServiceBuilder::new()
///     .layer(BreakerLayer::builder(stock).timeout(Duration::from_secs(2)).build()?)
///     .service_fn(|_item: u32| async { io::Result::<u32>::Err(io::ErrorKind::BrokenPipe.into()) });
///
/// assert!(matches!(service.oneshot(7).await, Err(CallError::Inner(_))));
/// # Ok(()) }
/// ```
///
/// The type parameters are the [rules](crate::rules): how results are classed, the form of errors,
/// the time limits, the key, the fallback and the [attempts](Attempts).
#[derive(Clone, Debug)]
pub struct BreakerLayer<
    C = EveryFailure,
    R = CallErrors,
    L = Untimed,
    K = Unkeyed,
    F = NoFallback,
    A = Queued,
> {
    protection: Protection<C, K, F>,
    rules: PhantomData<(R, L, A)>,
}

impl BreakerLayer {
    /// A layer with no options, for which every `Err` is a failure and every `Ok` a success.
    #[must_use]
    pub fn new(breaker: Breaker) -> Self {
        Self { protection: Protection::new(breaker, EveryFailure, Unkeyed), rules: PhantomData }
    }

    /// Starts a layer for any service. Every `Err` is a failure and every `Ok` a success.
    pub fn builder(breaker: Breaker) -> Builder<Tower, EveryFailure> {
        Builder::new(breaker, EveryFailure, Unkeyed)
    }

    /// Starts a layer for an HTTP client or server, classed by [`http::classify`](crate::http::classify).
    #[cfg(feature = "http")]
    pub fn http(breaker: Breaker) -> Builder<Tower, Http> {
        Builder::new(breaker, Http, Unkeyed)
    }

    /// Starts a layer for a gRPC channel or server, classed as [`Grpc`] says. A rejection reaches
    /// the caller as `UNAVAILABLE`, and a timeout as `DEADLINE_EXCEEDED`.
    #[cfg(feature = "tonic")]
    pub fn grpc(breaker: Breaker) -> Builder<Tower<Grpc>, Grpc> {
        Builder::new(breaker, Grpc, Unkeyed)
    }
}

impl<S, C, R, L, K, F, A> tower_layer::Layer<S> for BreakerLayer<C, R, L, K, F, A>
where
    Self: Clone,
{
    type Service = BreakerService<S, C, R, L, K, F, A>;

    fn layer(&self, inner: S) -> Self::Service {
        BreakerService::new(inner, self.clone())
    }
}
