//! The options that only the layer has.

use std::convert::identity;
use std::marker::PhantomData;

use cb_core::ConfigError;
use cb_core::driver::Limits;

use super::{BreakerLayer, Queued, Retried, Unqueued};
use crate::Builder;
#[cfg(feature = "http")]
use crate::http::Http;
use crate::rules::{Backpressure, CallErrors, Flattened, Unkeyed};

/// Marks a [`Builder`] of a [`BreakerLayer`], with its form of errors and its attempts.
#[derive(Clone, Copy, Debug)]
pub struct Tower<R = CallErrors, A = Queued>(PhantomData<(R, A)>);

impl<R, A, C, L: Limits, K, F> Builder<Tower<R, A>, C, L, K, F> {
    /// Makes the layer.
    ///
    /// # Errors
    /// A value is out of range, or does not fit another.
    pub fn build(self) -> Result<BreakerLayer<C, R, L, K, F, A>, ConfigError> {
        Ok(BreakerLayer { protection: self.finish()?, rules: PhantomData })
    }
}

impl<R, A, C, L: Limits, F> Builder<Tower<R, A>, C, L, Unkeyed, F> {
    /// Reports the service as not ready while its circuit refuses calls, so that a balancer routes
    /// around it. Without this, it is ready and rejects them.
    ///
    /// Readiness reserves no probe slot, so a call that loses the race for one is still rejected.
    pub fn backpressure(self) -> Builder<Tower<R, A>, C, L, Backpressure, F> {
        self.with_key(Backpressure)
    }
}

impl<A, C, L: Limits, K, F> Builder<Tower<CallErrors, A>, C, L, K, F> {
    /// Keeps the inner service's error type, which must be `From<BreakerError>`, as tower's
    /// `BoxError` and `io::Error` are.
    pub fn flatten_errors(self) -> Builder<Tower<Flattened, A>, C, L, K, F> {
        self.with_policy(identity)
    }

    /// Answers a rejection with 503 and `Retry-After`, and a timeout with 504. The error type stays
    /// the inner service's, as axum requires.
    #[cfg(feature = "http")]
    pub fn error_responses(self) -> Builder<Tower<Http, A>, C, L, K, F> {
        self.with_policy(identity)
    }
}

impl<R, C, L: Limits, K, F> Builder<Tower<R, Queued>, C, L, K, F> {
    /// Further attempts after a failure, for requests that are safe to
    /// [replay](crate::rules::Replay). Default: none.
    pub fn retries(self, retries: u32) -> Builder<Tower<R, Retried>, C, L, K, F> {
        self.with_retries(retries)
    }

    /// Lets the layer wrap a service that is not `Clone`. A full bulkhead then rejects at once,
    /// whatever `max_wait` is: a queued call would need a service of its own.
    pub fn never_queue(self) -> Builder<Tower<R, Unqueued>, C, L, K, F> {
        self.with_policy(identity)
    }
}
