use std::marker::PhantomData;
use std::time::Duration;

use super::{ClassifyWith, EveryFailure, FallbackOn, IsFailure, Policy, RetryWhen, Retrying};
#[cfg(feature = "tokio")]
use crate::driver::Timed;
use crate::driver::{Once, Plan, Untimed};
use crate::settings::Stated;
use crate::{Breaker, CallError, ConfigError, Outcome, RetryCounts, Setting, Value};

/// Builds a [`Policy`]. Each method is the attribute's option of the same name.
#[derive(Clone, Debug)]
#[must_use]
pub struct PolicyBuilder<C = EveryFailure, Q = EveryFailure, L = Untimed, A = Once> {
    policy: Policy<C, Q, L, A>,
    stated: Stated,
}

impl Policy {
    /// Starts a policy for calls through `breaker`.
    pub fn builder(breaker: Breaker) -> PolicyBuilder {
        let policy = Self {
            breaker,
            plan: Plan::NONE,
            fallback_on: FallbackOn::Rejection,
            classify: EveryFailure,
            retry_if: EveryFailure,
            shape: PhantomData,
        };
        PolicyBuilder { policy, stated: Stated::NONE }
    }
}

impl<Q, L, A> PolicyBuilder<EveryFailure, Q, L, A> {
    /// An error for which `is_failure` is false means that the dependency answered: it is a success
    /// for the breaker, is not retried, and reaches the caller.
    pub fn is_failure<E, F: Fn(&E) -> bool>(
        self,
        is_failure: F,
    ) -> PolicyBuilder<IsFailure<F>, Q, L, A> {
        self.with_rules(|_, retry_if| (IsFailure(is_failure), retry_if))
    }

    /// Classes every result, `Ok` ones too.
    pub fn classify<T, E, F>(self, classify: F) -> PolicyBuilder<ClassifyWith<F>, Q, L, A>
    where
        F: Fn(&Result<T, E>) -> Outcome,
    {
        self.with_rules(|_, retry_if| (ClassifyWith(classify), retry_if))
    }
}

impl<C, Q, L, A> PolicyBuilder<C, Q, L, A> {
    /// Limits each attempt. The policy then takes only async bodies.
    #[cfg(feature = "tokio")]
    pub fn timeout(self, timeout: Duration) -> PolicyBuilder<C, Q, Timed, A> {
        self.with(Setting::Timeout, Value::Time(timeout))
            .with_rules(|classify, retry_if| (classify, retry_if))
    }

    /// Limits the whole call. The policy then takes only async bodies.
    #[cfg(feature = "tokio")]
    pub fn deadline(self, deadline: Duration) -> PolicyBuilder<C, Q, Timed, A> {
        self.with(Setting::Deadline, Value::Time(deadline))
            .with_rules(|classify, retry_if| (classify, retry_if))
    }

    /// Further attempts after a failure. Default: none.
    pub fn retries(self, retries: u32) -> PolicyBuilder<C, Q, L, Retrying> {
        self.with(Setting::Retries, Value::Count(retries))
            .with_rules(|classify, retry_if| (classify, retry_if))
    }

    /// The wait before the first retry, which doubles for each later one. Default: 100 ms.
    pub fn backoff(self, backoff: Duration) -> Self {
        self.with(Setting::Backoff, Value::Time(backoff))
    }

    /// The longest wait before a retry. Default: 10 s.
    pub fn max_backoff(self, max_backoff: Duration) -> Self {
        self.with(Setting::MaxBackoff, Value::Time(max_backoff))
    }

    /// Retries only the failures for which `retry_if` is true.
    pub fn retry_if<E, F>(self, retry_if: F) -> PolicyBuilder<C, RetryWhen<F>, L, A>
    where
        F: Fn(CallError<&E>) -> bool,
    {
        self.with_rules(|classify, _| (classify, RetryWhen(retry_if)))
    }

    /// Which attempts feed the circuit. Default: all.
    pub fn retry_counts(mut self, counts: RetryCounts) -> Self {
        self.policy.plan.counts = counts;
        self
    }

    /// When the fallback of [`Policy::call_or_else`] runs. Default: only if the body never ran.
    pub fn fallback_on(mut self, fallback_on: FallbackOn) -> Self {
        self.policy.fallback_on = fallback_on;
        self
    }

    /// Makes the policy.
    ///
    /// # Errors
    /// A value is out of range, or does not fit another.
    pub fn build(mut self) -> Result<Policy<C, Q, L, A>, ConfigError> {
        self.stated.validate(self.policy.breaker.name())?;
        self.policy.plan = Plan::new(&self.stated, self.policy.plan.counts);
        Ok(self.policy)
    }

    fn with(mut self, setting: Setting, value: Value) -> Self {
        self.stated = self.stated.with(setting, value);
        self
    }

    fn with_rules<D, R, M, B>(
        self,
        change: impl FnOnce(C, Q) -> (D, R),
    ) -> PolicyBuilder<D, R, M, B> {
        let Policy { breaker, plan, fallback_on, classify, retry_if, .. } = self.policy;
        let (classify, retry_if) = change(classify, retry_if);
        let policy = Policy { breaker, plan, fallback_on, classify, retry_if, shape: PhantomData };
        PolicyBuilder { policy, stated: self.stated }
    }
}
