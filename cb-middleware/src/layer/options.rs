//! The options that only the layer has.

use std::marker::PhantomData;

use cb_core::{ConfigError, Setting};

use super::BreakerLayer;
use super::protocol::{Flattened, Plain};
use crate::builder::Builder;
use crate::judge::HasBodies;

/// Marks a [`Builder`] of a [`BreakerLayer`].
#[derive(Debug)]
pub struct Tower<P = Plain, const CLONES: bool = true> {
    has_backpressure: bool,
    protocol: PhantomData<fn() -> P>,
}

impl<P, const CLONES: bool> Tower<P, CLONES> {
    pub(super) fn new(has_backpressure: bool) -> Self {
        Self { has_backpressure, protocol: PhantomData }
    }
}

impl<P: HasBodies, const CLONES: bool> HasBodies for Tower<P, CLONES> {}

impl<P, const CLONES: bool> Clone for Tower<P, CLONES> {
    fn clone(&self) -> Self {
        Self::new(self.has_backpressure)
    }
}

impl<P, Request, T, E, const CLONES: bool> Builder<Tower<P, CLONES>, Request, T, E> {
    /// Reports the service as not ready while its circuit refuses calls, so that a balancer routes
    /// around it. Without this, it is ready and rejects them. It can't be given a key too.
    ///
    /// Readiness reserves no probe slot, so a call that loses the race for one is still rejected.
    pub fn backpressure(mut self) -> Self {
        self.builds.has_backpressure = true;
        self
    }

    /// Keeps the inner service's error type, which must be `From<BreakerError>`, as tower's
    /// `BoxError` and `io::Error` are.
    pub fn flatten_errors(self) -> Builder<Tower<Flattened<P>, CLONES>, Request, T, E> {
        self.retyped()
    }

    /// Answers a rejection with 503 and `Retry-After`, and a timeout with 504. The error type stays
    /// the inner service's, as axum requires.
    #[cfg(feature = "http")]
    pub fn error_responses(self) -> Builder<Tower<super::Responses<P>, CLONES>, Request, T, E> {
        self.retyped()
    }

    /// Lets the layer wrap a service that is not `Clone`. A full bulkhead then rejects at once,
    /// whatever `max_wait` is: a call that queues or repeats would need a service of its own.
    pub fn never_queue(self) -> Builder<Tower<P, false>, Request, T, E> {
        self.retyped()
    }

    /// Makes the layer.
    ///
    /// # Errors
    /// A value is out of range, or does not fit another.
    pub fn build(self) -> Result<BreakerLayer<Request, T, E, P, CLONES>, ConfigError> {
        let has_backpressure = self.builds.has_backpressure;
        let protection = self.finish()?;
        let invalid = |setting, problem: &str| {
            Err(ConfigError::Invalid {
                name: protection.breaker.name().to_owned(),
                setting,
                problem: problem.to_owned(),
            })
        };
        if has_backpressure && protection.key.is_some() {
            let problem = "`poll_ready` sees no request, so `backpressure` needs one breaker for the whole service: remove the key";
            return invalid(Setting::MaxKeys, problem);
        }
        if !CLONES && protection.rules.replay.is_some() {
            return invalid(
                Setting::Retries,
                "`retries` and `hedge` need a service that is `Clone`: remove `never_queue`",
            );
        }
        Ok(BreakerLayer { protection, has_backpressure, protocol: PhantomData })
    }

    fn retyped<Q, const STILL_CLONES: bool>(
        self,
    ) -> Builder<Tower<Q, STILL_CLONES>, Request, T, E> {
        let builds = Tower::new(self.builds.has_backpressure);
        self.building(builds)
    }
}
