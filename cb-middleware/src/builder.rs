//! The options that the layer and the middleware share.

use std::borrow::Cow;
use std::convert::identity;
use std::marker::PhantomData;
use std::time::Duration;

use cb_core::driver::{Attempts, Call, Limits, Plan, Retries};
use cb_core::{
    Breaker, BreakerError, CallError, ConfigError, Outcome, Policy, PolicyBuilder, RetryCounts,
};

#[cfg(feature = "http")]
use crate::http::PerHost;
use crate::rules::{
    ClassifyWith, EveryFailure, Key, KeyWith, NoFallback, OnFailure, OnRejection, Rekey, Timed,
    Unkeyed, Untimed,
};

/// Builds a `BreakerLayer` or a `BreakerMiddleware`: start from one of those.
///
/// `W` is what it builds. The other parameters are the [rules](crate::rules) chosen so far.
#[derive(Clone, Debug)]
#[must_use]
pub struct Builder<W, C, L = Untimed, K = Unkeyed, F = NoFallback> {
    policy: PolicyBuilder<EveryFailure, EveryFailure, L>,
    retries: Option<u32>,
    classify: C,
    key: K,
    fallback: F,
    builds: PhantomData<W>,
}

/// What a builder has settled.
#[derive(Clone, Debug)]
pub(crate) struct Protection<C, K, F> {
    pub(crate) breaker: Breaker,
    plan: Plan,
    pub(crate) classify: C,
    key: K,
    pub(crate) fallback: F,
}

impl<C, K> Protection<C, K, NoFallback> {
    pub(crate) fn new(breaker: Breaker, classify: C, key: K) -> Self {
        Self { breaker, plan: Plan::NONE, classify, key, fallback: NoFallback }
    }
}

impl<C, K, F> Protection<C, K, F> {
    /// Starts the call for `request`, and with it the deadline.
    #[inline]
    pub(crate) fn call<Request, L: Limits, R: Retries + From<Plan>>(
        &self,
        request: &Request,
    ) -> Call<Breaker, L, R>
    where
        K: Key<Request>,
    {
        Call::planned(self.key.select(&self.breaker, request), self.plan)
    }
}

impl<W, C, K> Builder<W, C, Untimed, K> {
    pub(crate) fn new(breaker: Breaker, classify: C, key: K) -> Self {
        let policy = Policy::builder(breaker);
        Self { policy, retries: None, classify, key, fallback: NoFallback, builds: PhantomData }
    }
}

impl<W, C, L: Limits, K, F> Builder<W, C, L, K, F> {
    /// Limits each attempt, up to the response's head. Running out is a failure.
    pub fn timeout(self, timeout: Duration) -> Builder<W, C, Timed, K, F> {
        self.with_policy(|policy| policy.timeout(timeout))
    }

    /// Limits the whole call, with its queueing, retries and backoff.
    pub fn deadline(self, deadline: Duration) -> Builder<W, C, Timed, K, F> {
        self.with_policy(|policy| policy.deadline(deadline))
    }

    /// The wait before the first retry, which doubles for each later one. Default: 100 ms.
    pub fn backoff(self, backoff: Duration) -> Self {
        self.with_policy(|policy| policy.backoff(backoff))
    }

    /// The longest wait before a retry. A longer `Retry-After` ends the retries. Default: 10 s.
    pub fn max_backoff(self, max_backoff: Duration) -> Self {
        self.with_policy(|policy| policy.max_backoff(max_backoff))
    }

    /// Which attempts feed the circuit. Default: all.
    pub fn retry_counts(self, counts: RetryCounts) -> Self {
        self.with_policy(|policy| policy.retry_counts(counts))
    }

    /// Classes every result with `classify`. A timeout stays a failure.
    pub fn classify<T, E, G>(self, classify: G) -> Builder<W, ClassifyWith<G>, L, K, F>
    where
        G: Fn(&Result<T, E>) -> Outcome,
    {
        self.with_rules(|_, key, fallback| (ClassifyWith(classify), key, fallback))
    }

    /// Gives each value of `key` a breaker of its own, under this one's name.
    ///
    /// Keys appear in logs and metrics, so take no secret for one.
    pub fn key<Request, G>(self, key: G) -> Builder<W, C, L, KeyWith<G>, F>
    where
        G: Fn(&Request) -> Cow<'_, str>,
        K: Rekey,
    {
        self.with_key(KeyWith(key))
    }

    /// Gives each `host:port` a breaker of its own, under this one's name.
    #[cfg(feature = "http")]
    pub fn per_host(self) -> Builder<W, C, L, PerHost, F>
    where
        K: Rekey,
    {
        self.with_key(PerHost)
    }

    pub(crate) fn with_retries<V>(self, retries: u32) -> Builder<V, C, L, K, F> {
        Self { retries: Some(retries), ..self }.with_policy(identity)
    }

    pub(crate) fn with_key<J>(self, key: J) -> Builder<W, C, L, J, F> {
        self.with_rules(|classify, _, fallback| (classify, key, fallback))
    }

    pub(crate) fn with_policy<V, M>(
        self,
        change: impl FnOnce(
            PolicyBuilder<EveryFailure, EveryFailure, L>,
        ) -> PolicyBuilder<EveryFailure, EveryFailure, M>,
    ) -> Builder<V, C, M, K, F> {
        let Self { policy, retries, classify, key, fallback, .. } = self;
        Builder { policy: change(policy), retries, classify, key, fallback, builds: PhantomData }
    }

    fn with_rules<D, J, G>(
        self,
        change: impl FnOnce(C, K, F) -> (D, J, G),
    ) -> Builder<W, D, L, J, G> {
        let (classify, key, fallback) = change(self.classify, self.key, self.fallback);
        Builder {
            policy: self.policy,
            retries: self.retries,
            classify,
            key,
            fallback,
            builds: PhantomData,
        }
    }

    pub(crate) fn finish(self) -> Result<Protection<C, K, F>, ConfigError> {
        let Self { policy, retries, classify, key, fallback, .. } = self;
        let (breaker, plan) = match retries {
            Some(retries) => parts(&policy.retries(retries).build()?),
            None => parts(&policy.build()?),
        };
        Ok(Protection { breaker, plan, classify, key, fallback })
    }
}

impl<W, C, L: Limits, K> Builder<W, C, L, K> {
    /// Answers a rejected request, which was never sent, with `fallback`.
    pub fn fallback<Request, T, E, G>(self, fallback: G) -> Builder<W, C, L, K, OnRejection<G>>
    where
        G: Fn(BreakerError, Request) -> Result<T, E>,
    {
        self.with_rules(|classify, key, _| (classify, key, OnRejection(fallback)))
    }

    /// Answers with `fallback` after a rejection, and also when the last attempt failed or timed
    /// out. The request may then have had its effect.
    pub fn fallback_on_failure<T, E, G>(self, fallback: G) -> Builder<W, C, L, K, OnFailure<G>>
    where
        G: Fn(CallError<E>) -> Result<T, E>,
    {
        self.with_rules(|classify, key, _| (classify, key, OnFailure(fallback)))
    }
}

fn parts<L: Limits>(
    policy: &Policy<EveryFailure, EveryFailure, L, impl Attempts>,
) -> (Breaker, Plan) {
    (policy.breaker().clone(), *policy.plan())
}
