//! Making a policy.

use std::fmt;
use std::sync::Arc;

use super::rules::{AnyValue, Rules};
use super::{FallbackOn, Policy};
use crate::breaker::Breaker;
use crate::circuit::Outcome;
use crate::config::{ConfigError, Draft, RetryCounts, Setting, builder_methods};
use crate::error::CallError;

/// Builds a [`Policy`]. Each method is the attribute's option of the same name.
#[must_use]
pub struct PolicyBuilder<E, T: ?Sized = AnyValue> {
    breaker: Breaker,
    draft: Draft,
    retry_counts: Option<RetryCounts>,
    fallback_on: FallbackOn,
    rules: Rules<E, T>,
}

impl<E> Policy<E> {
    /// Starts a policy for calls through `breaker`.
    pub fn builder(breaker: Breaker) -> PolicyBuilder<E> {
        PolicyBuilder {
            breaker,
            draft: Draft::default(),
            retry_counts: None,
            fallback_on: FallbackOn::Rejection,
            rules: Rules {
                is_failure: None,
                classify: None,
                retry_if: None,
                has_warned: false.into(),
            },
        }
    }
}

macro_rules! function_methods {
    (breaker $_others:tt function $rows:tt) => {
        builder_methods!($rows);
    };
}

impl<E, T: ?Sized> PolicyBuilder<E, T> {
    cb_macros::with_settings!(function_methods);

    /// An error for which `is_failure` is false means that the dependency answered: it is a success
    /// for the breaker, is not retried, and reaches the caller. It replaces any `classify`.
    pub fn is_failure(mut self, is_failure: impl Fn(&E) -> bool + Send + Sync + 'static) -> Self {
        self.rules.is_failure = Some(Arc::new(is_failure));
        self.rules.classify = None;
        self
    }

    /// Classes every result, `Ok` ones too. The policy then serves only calls that return a `V`.
    /// It replaces any `is_failure`.
    pub fn classify<V>(
        self,
        classify: impl Fn(&Result<V, E>) -> Outcome + Send + Sync + 'static,
    ) -> PolicyBuilder<E, V> {
        let Self { breaker, draft, retry_counts, fallback_on, rules } = self;
        let Rules { retry_if, has_warned, .. } = rules;
        let rules =
            Rules { is_failure: None, classify: Some(Arc::new(classify)), retry_if, has_warned };
        PolicyBuilder { breaker, draft, retry_counts, fallback_on, rules }
    }

    /// Retries only the failures for which `retry_if` is true. Needs `retries`.
    pub fn retry_if(
        mut self,
        retry_if: impl Fn(CallError<&E>) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.rules.retry_if = Some(Arc::new(retry_if));
        self
    }

    /// Which attempts feed the circuit. Needs `retries`. Default: all.
    pub fn retry_counts(mut self, counts: RetryCounts) -> Self {
        self.retry_counts = Some(counts);
        self
    }

    /// When the fallback of [`Policy::call_or_else`] runs. Default: only if the body never ran.
    pub fn fallback_on(mut self, fallback_on: FallbackOn) -> Self {
        self.fallback_on = fallback_on;
        self
    }

    /// Makes the policy.
    ///
    /// # Errors
    /// A value is out of range, or does not fit another.
    pub fn build(self) -> Result<Policy<E, T>, ConfigError> {
        let Self { breaker, draft, retry_counts, fallback_on, rules } = self;
        let stated = draft.finish(breaker.name())?;
        let invalid = |setting, problem| ConfigError::Invalid {
            name: breaker.name().to_owned(),
            setting,
            problem,
        };
        let needs_retries =
            (rules.retry_if.as_ref().map(|_| "retry_if")).or(retry_counts.map(|_| "retry_counts"));
        if let Some(option) = needs_retries.filter(|_| !stated.has(Setting::Retries)) {
            return Err(invalid(
                Setting::Retries,
                format!("`{option}` needs `retries`: add how many, such as 2"),
            ));
        }
        let timed = [Setting::Timeout, Setting::Deadline, Setting::Hedge, Setting::IdleTimeout];
        if let Some(setting) =
            timed.into_iter().find(|&setting| stated.has(setting) && !cfg!(feature = "tokio"))
        {
            return Err(invalid(
                setting,
                "it needs a timer: turn on cb-core's `tokio` feature".to_owned(),
            ));
        }
        let mut plan = stated.plan();
        plan.retry_counts = retry_counts.unwrap_or_default();
        Ok(Policy { breaker, plan, fallback_on, rules: Arc::new(rules) })
    }
}

impl<E, T: ?Sized> Clone for PolicyBuilder<E, T> {
    fn clone(&self) -> Self {
        let Self { breaker, draft, retry_counts, fallback_on, rules } = self;
        let (retry_counts, fallback_on) = (*retry_counts, *fallback_on);
        Self {
            breaker: breaker.clone(),
            draft: draft.clone(),
            retry_counts,
            fallback_on,
            rules: rules.clone(),
        }
    }
}

impl<E, T: ?Sized> fmt::Debug for PolicyBuilder<E, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PolicyBuilder")
            .field("breaker", &self.breaker)
            .field("draft", &self.draft)
            .finish_non_exhaustive()
    }
}
