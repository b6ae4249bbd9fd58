//! The options that the layer and the middleware share.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use cb_core::call::{Call, Plan};
use cb_core::{
    Breaker, BreakerError, CallError, ConfigError, Hedge, Outcome, Policy, PolicyBuilder,
    RetryCounts,
};

use crate::judge::{Errors, HasBodies};
use crate::requests::{Fallback, Rules, replay};
use crate::rules::Replay;

/// Builds a `BreakerLayer` or a `BreakerMiddleware`: start from one of those.
///
/// `W` says what it builds, for a service from `Request` to `Result<T, E>`. All four are inferred.
#[must_use]
pub struct Builder<W, Request, T, E> {
    pub(crate) builds: W,
    policy: PolicyBuilder<()>,
    pub(crate) key: Option<Key<Request>>,
    pub(crate) rules: Rules<Request, T, E>,
}

/// Picks a request's breaker, under the name of the one that it is given.
pub(crate) type Key<Request> = Arc<dyn Fn(&Breaker, &Request) -> Breaker + Send + Sync>;

/// What a builder has settled.
pub(crate) struct Protection<Request, T, E> {
    pub(crate) breaker: Breaker,
    pub(crate) plan: Plan,
    pub(crate) key: Option<Key<Request>>,
    pub(crate) rules: Rules<Request, T, E>,
}

impl<Request, T, E> Protection<Request, T, E> {
    pub(crate) fn new(breaker: Breaker, key: Option<Key<Request>>, errors: Errors<E>) -> Self {
        Self { breaker, plan: Plan::NONE, key, rules: Rules::new(errors) }
    }

    /// Starts the call for `request`, and with it the deadline.
    #[inline]
    pub(crate) fn call(&self, request: &Request) -> Call<'static> {
        let breaker = self
            .key
            .as_ref()
            .map_or_else(|| self.breaker.clone(), |key| key(&self.breaker, request));
        Call::owning(breaker, &self.plan)
    }
}

impl<W, Request, T, E> Builder<W, Request, T, E> {
    pub(crate) fn new(builds: W, breaker: Breaker, errors: Errors<E>) -> Self {
        Self { builds, policy: Policy::builder(breaker), key: None, rules: Rules::new(errors) }
    }

    /// Limits each attempt, up to the response's head. Running out is a failure.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { policy: self.policy.timeout(timeout), ..self }
    }

    /// Limits the whole call, with its queueing, retries and backoff.
    pub fn deadline(self, deadline: Duration) -> Self {
        Self { policy: self.policy.deadline(deadline), ..self }
    }

    /// Limits each wait for more of a response's body. Running out is a failure, and ends the body
    /// with an error. Time that the reader takes doesn't count.
    pub fn idle_timeout(self, idle_timeout: Duration) -> Self
    where
        W: HasBodies,
    {
        Self { policy: self.policy.idle_timeout(idle_timeout), ..self }
    }

    /// Further attempts after a failure, for requests that are safe to [replay](Replay). Default: none.
    pub fn retries(mut self, retries: u32) -> Self
    where
        Request: Replay,
    {
        self.rules.replay = Some(replay);
        Self { policy: self.policy.retries(retries), ..self }
    }

    /// Sends a request that is safe to [replay](Replay) once more, if it has no answer after this long.
    pub fn hedge(mut self, delay: impl Into<Hedge>) -> Self
    where
        Request: Replay,
    {
        self.rules.replay = Some(replay);
        Self { policy: self.policy.hedge(delay), ..self }
    }

    /// The wait before the first retry, which doubles for each later one. Default: 100 ms.
    pub fn backoff(self, backoff: Duration) -> Self {
        Self { policy: self.policy.backoff(backoff), ..self }
    }

    /// The longest wait before a retry. A longer `Retry-After` ends the retries. Default: 10 s.
    pub fn max_backoff(self, max_backoff: Duration) -> Self {
        Self { policy: self.policy.max_backoff(max_backoff), ..self }
    }

    /// Which attempts feed the circuit. Default: all.
    pub fn retry_counts(self, counts: RetryCounts) -> Self {
        Self { policy: self.policy.retry_counts(counts), ..self }
    }

    /// Classes every result with `classify`. A timeout stays a failure, and so does a body that
    /// breaks off. A gRPC status in trailers is shown to it as an empty response with those headers.
    pub fn classify(
        mut self,
        classify: impl Fn(&Result<T, E>) -> Outcome + Send + Sync + 'static,
    ) -> Self {
        self.rules.classify = Some(Arc::new(classify));
        self
    }

    /// Gives each value of `key` a breaker of its own, under this one's name.
    ///
    /// Keys appear in logs and metrics, so take no secret for one.
    pub fn key(mut self, key: impl Fn(&Request) -> Cow<'_, str> + Send + Sync + 'static) -> Self {
        self.key = Some(Arc::new(move |breaker, request| breaker.keyed(&key(request))));
        self
    }

    /// Gives each `host:port` a breaker of its own, under this one's name.
    #[cfg(feature = "http")]
    pub fn per_host(mut self) -> Self
    where
        Request: crate::http::HttpRequest + 'static,
    {
        self.key = Some(Arc::new(crate::http::per_host));
        self
    }

    /// Answers a rejected request, which was never sent, with `fallback`.
    pub fn fallback(
        mut self,
        fallback: impl Fn(BreakerError, Request) -> Result<T, E> + Send + Sync + 'static,
    ) -> Self {
        self.rules.fallback = Some(Fallback::OnRejection(Arc::new(fallback)));
        self
    }

    /// Answers with `fallback` after a rejection, and also when the last attempt failed or timed
    /// out. The request may then have had its effect.
    pub fn fallback_on_failure(
        mut self,
        fallback: impl Fn(CallError<E>) -> Result<T, E> + Send + Sync + 'static,
    ) -> Self {
        self.rules.fallback = Some(Fallback::OnFailure(Arc::new(fallback)));
        self
    }

    #[cfg(feature = "tower")]
    pub(crate) fn building<V>(self, builds: V) -> Builder<V, Request, T, E> {
        Builder { builds, policy: self.policy, key: self.key, rules: self.rules }
    }

    pub(crate) fn finish(self) -> Result<Protection<Request, T, E>, ConfigError> {
        let policy = self.policy.build()?;
        Ok(Protection {
            breaker: policy.breaker().clone(),
            plan: *policy.plan(),
            key: self.key,
            rules: self.rules,
        })
    }
}

impl<W: Clone, Request, T, E> Clone for Builder<W, Request, T, E> {
    fn clone(&self) -> Self {
        let Self { builds, policy, key, rules } = self;
        Self {
            builds: builds.clone(),
            policy: policy.clone(),
            key: key.clone(),
            rules: rules.clone(),
        }
    }
}

impl<W, Request, T, E> fmt::Debug for Builder<W, Request, T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Builder").field(&self.policy).finish()
    }
}

impl<Request, T, E> Clone for Protection<Request, T, E> {
    #[inline]
    fn clone(&self) -> Self {
        Self {
            breaker: self.breaker.clone(),
            plan: self.plan,
            key: self.key.clone(),
            rules: self.rules.clone(),
        }
    }
}

impl<Request, T, E> fmt::Debug for Protection<Request, T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Protection")
            .field("breaker", &self.breaker)
            .field("plan", &self.plan)
            .finish_non_exhaustive()
    }
}
