//! The tower layer, its service and its future.

mod future;
mod options;
mod protocol;
mod service;

use std::fmt;
use std::marker::PhantomData;

use cb_core::Breaker;
pub use future::ResponseFuture;
pub use options::Tower;
#[cfg(feature = "http")]
pub use protocol::Responses;
pub use protocol::{Flattened, Plain, Protocol};
pub use service::BreakerService;
use tower_layer::Layer;
use tower_service::Service;

use crate::builder::{Builder, Protection};
#[cfg(feature = "tonic")]
use crate::grpc::Grpc;
#[cfg(feature = "http")]
pub use crate::http::judge::Http;
use crate::judge::Errors;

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
/// let stock = Breaker::builder("stock").register()?;
/// let service = ServiceBuilder::new()
///     .layer(BreakerLayer::builder(stock).timeout(Duration::from_secs(2)).build()?)
///     .service_fn(|_item: u32| async { io::Result::<u32>::Err(io::ErrorKind::BrokenPipe.into()) });
///
/// assert!(matches!(service.oneshot(7).await, Err(CallError::Inner(_))));
/// # Ok(()) }
/// ```
///
/// It is for services from `Request` to `Result<T, E>`, which are inferred, and `P` is its
/// [`Protocol`]. `CLONES` is false after [`never_queue`](Builder::never_queue).
pub struct BreakerLayer<Request, T, E, P = Plain, const CLONES: bool = true> {
    protection: Protection<Request, T, E>,
    has_backpressure: bool,
    protocol: PhantomData<fn() -> P>,
}

impl<Request, T, E: 'static> BreakerLayer<Request, T, E> {
    /// A layer with no options for any service, classed as [`Plain`] says.
    #[must_use]
    pub fn new(breaker: Breaker) -> Self {
        Self {
            protection: Protection::new(breaker, None, Errors::plain()),
            has_backpressure: false,
            protocol: PhantomData,
        }
    }

    /// Starts a layer for any service, classed as [`Plain`] says.
    pub fn builder(breaker: Breaker) -> Builder<Tower, Request, T, E> {
        Builder::new(Tower::new(false), breaker, Errors::plain())
    }

    /// Starts a layer for an HTTP client or server, classed by [`http::classify`](crate::http::classify).
    /// A success is judged when its body ends, which becomes a [`BreakerBody`](crate::http::BreakerBody).
    #[cfg(feature = "http")]
    pub fn http(breaker: Breaker) -> Builder<Tower<Http>, Request, T, E>
    where
        E: crate::http::HttpError,
    {
        Builder::new(Tower::new(false), breaker, Errors::http())
    }

    /// Starts a layer for a gRPC channel or server, classed as [`Grpc`] says. A rejection reaches
    /// the caller as `UNAVAILABLE`, and a timeout as `DEADLINE_EXCEEDED`.
    #[cfg(feature = "tonic")]
    pub fn grpc(breaker: Breaker) -> Builder<Tower<Grpc>, Request, T, E> {
        Builder::new(Tower::new(false), breaker, Errors::grpc())
    }
}

impl<S, Request, T, E, P> Layer<S> for BreakerLayer<Request, T, E, P>
where
    S: Service<Request, Response = T, Error = E> + Clone,
{
    type Service = BreakerService<S, Request, P>;

    fn layer(&self, inner: S) -> Self::Service {
        BreakerService::new(inner, Some(S::clone), self.protection.clone(), self.has_backpressure)
    }
}

impl<S, Request, T, E, P> Layer<S> for BreakerLayer<Request, T, E, P, false>
where
    S: Service<Request, Response = T, Error = E>,
{
    type Service = BreakerService<S, Request, P>;

    fn layer(&self, inner: S) -> Self::Service {
        BreakerService::new(inner, None, self.protection.clone(), self.has_backpressure)
    }
}

impl<Request, T, E, P, const CLONES: bool> Clone for BreakerLayer<Request, T, E, P, CLONES> {
    fn clone(&self) -> Self {
        Self { protection: self.protection.clone(), ..*self }
    }
}

impl<Request, T, E, P, const CLONES: bool> fmt::Debug for BreakerLayer<Request, T, E, P, CLONES> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("BreakerLayer").field(&self.protection).finish()
    }
}
