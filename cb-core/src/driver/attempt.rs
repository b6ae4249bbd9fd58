use crate::{Breaker, BreakerError, CallError, ErrorKind, Outcome};

/// What one run of the body produced, and how that is classed. `X` is [`Limits::Expired`].
///
/// [`Limits::Expired`]: super::Limits::Expired
#[derive(Debug)]
#[must_use]
pub struct Attempt<T, E, X> {
    pub(super) ended: Result<Result<T, E>, X>,
    pub(super) outcome: Outcome,
}

impl<T, E, X> Attempt<T, E, X> {
    /// Takes what [`Call::run`](super::Call::run) or [`watch`](super::Steps::watch) returned.
    /// Every error and timeout is a failure.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(ended: Result<Result<T, E>, X>) -> Self {
        let outcome = if matches!(ended, Ok(Ok(_))) { Outcome::Success } else { Outcome::Failure };
        Self { ended, outcome }
    }

    /// Classes the body's result with `classify`. A timeout stays a failure.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn classify(mut self, classify: impl FnOnce(&Result<T, E>) -> Outcome) -> Self {
        if let Ok(result) = &self.ended {
            self.outcome = classify(result);
        }
        self
    }

    /// Classes an error for which `is_failure` is false as a success.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn failing_if(self, is_failure: impl FnOnce(&E) -> bool) -> Self {
        self.classify(|result| Outcome::of(result, is_failure))
    }

    /// How the attempt is classed.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn outcome(&self) -> Outcome {
        self.outcome
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn timed_out(&self) -> bool {
        self.ended.is_err()
    }

    /// The body's result.
    ///
    /// # Errors
    /// The timeout, if the body did not finish.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn into_inner(self) -> Result<Result<T, E>, X> {
        self.ended
    }
}

impl<T, E, X: Clone + Into<BreakerError>> Attempt<T, E, X> {
    /// The body's value.
    ///
    /// # Errors
    /// The body's error, or the timeout.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn into_result(self) -> Result<T, CallError<E>> {
        self.ended.map_err(|expired| CallError::Breaker(expired.into()))?.map_err(CallError::Inner)
    }

    /// The body's result, unless the attempt is classed as a failure.
    ///
    /// # Errors
    /// The cause to hand to a fallback.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn unless_failed(self, breaker: &Breaker) -> Result<Result<T, E>, CallError<E>> {
        let outcome = self.outcome;
        match self.ended {
            Ok(result) if !outcome.is_failure() => Ok(result),
            ended => Err(cause(ended, outcome, breaker)),
        }
    }

    /// Why this attempt failed, for `retry_if`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn failure(&self, breaker: &Breaker) -> CallError<&E> {
        cause(self.ended.as_ref().map(Result::as_ref).map_err(X::clone), self.outcome, breaker)
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn cause<T, E>(
    ended: Result<Result<T, E>, impl Into<BreakerError>>,
    outcome: Outcome,
    breaker: &Breaker,
) -> CallError<E> {
    match ended {
        Ok(Ok(_)) => {
            CallError::Breaker(breaker.shell().error(ErrorKind::Unhealthy, outcome.hint()))
        }
        Ok(Err(error)) => CallError::Inner(error),
        Err(expired) => CallError::Breaker(expired.into()),
    }
}

impl Outcome {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn of<T, E>(result: &Result<T, E>, is_failure: impl FnOnce(&E) -> bool) -> Self {
        if result.as_ref().is_err_and(is_failure) { Self::Failure } else { Self::Success }
    }
}
