//! What one run of the body produced, and how that is classed.

use super::time_limit::Timed;
use crate::circuit::Outcome;

/// An attempt's result with its [`Outcome`].
#[derive(Debug)]
#[must_use]
pub struct Ended<T, E> {
    /// `None` if the attempt was cut short.
    result: Option<Result<T, E>>,
    pub(super) verdict: Verdict,
}

/// All that the breaker needs to know of an [`Ended`].
#[derive(Clone, Copy, Debug)]
pub(super) struct Verdict {
    pub(super) outcome: Outcome,
    pub(super) timing: Timing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Timing {
    InTime,
    /// The body blocked past its time limit, and then returned.
    Late,
    CutShort,
}

impl Verdict {
    #[inline]
    pub(super) fn in_time(outcome: Outcome) -> Self {
        Self { outcome, timing: Timing::InTime }
    }

    /// A word for the log.
    pub(super) fn cause(self) -> &'static str {
        match (self.timing, self.outcome) {
            (Timing::CutShort, _) => "timeout",
            (_, Outcome::RetryAfter(_)) => "retry_after",
            _ => "failure",
        }
    }
}

impl<T, E> Ended<T, E> {
    /// Every `Err` is a failure, until a classifier says otherwise.
    #[inline]
    pub fn new(result: Result<T, E>) -> Self {
        Self::timed(Timed::InTime(result))
    }

    /// As [`new`](Self::new), for a body that had a time limit. Running out of time is a failure.
    #[inline]
    pub fn timed(timed: Timed<Result<T, E>>) -> Self {
        let (result, timing) = match timed {
            Timed::InTime(Ok(value)) => {
                return Self {
                    result: Some(Ok(value)),
                    verdict: Verdict::in_time(Outcome::Success),
                };
            }
            Timed::InTime(result) => (Some(result), Timing::InTime),
            Timed::Late(result) => (Some(result), Timing::Late),
            Timed::CutShort => (None, Timing::CutShort),
        };
        let outcome =
            if matches!(result, Some(Ok(_))) { Outcome::Success } else { Outcome::Failure };
        Self { result, verdict: Verdict { outcome, timing } }
    }

    /// Classes the body's result with `classify`. A timeout stays a failure.
    #[inline]
    pub fn classify(mut self, classify: impl FnOnce(&Result<T, E>) -> Outcome) -> Self {
        if let Some(result) = &self.result {
            self.verdict.outcome = classify(result);
        }
        self
    }

    /// Classes an error for which `is_failure` is false as a success.
    #[inline]
    pub fn failing_if(self, is_failure: impl FnOnce(&E) -> bool) -> Self {
        self.classify(|result| {
            if result.as_ref().is_err_and(is_failure) { Outcome::Failure } else { Outcome::Success }
        })
    }

    /// Whether a failure is retried when there is no `retry_if` to say.
    #[inline]
    pub fn is_retryable(&self) -> bool {
        self.verdict.outcome != Outcome::NoRetry
    }

    /// How the result is classed.
    #[inline]
    pub fn outcome(&self) -> Outcome {
        self.verdict.outcome
    }

    /// The body's result, or `None` if it ran out of time.
    #[inline]
    pub fn into_inner(self) -> Option<Result<T, E>> {
        self.result
    }

    /// The body's result, or `None` if it ran out of time.
    #[inline]
    pub fn get_mut(&mut self) -> Option<&mut Result<T, E>> {
        self.result.as_mut()
    }

    /// The body's result, or `None` if it ran out of time.
    #[inline]
    pub fn get(&self) -> Option<&Result<T, E>> {
        self.result.as_ref()
    }

    /// The same outcome for another result.
    #[inline]
    pub fn map<U, F>(self, change: impl FnOnce(Result<T, E>) -> Result<U, F>) -> Ended<U, F> {
        Ended { result: self.result.map(change), verdict: self.verdict }
    }

    pub(super) fn as_ref(&self) -> Ended<&T, &E> {
        Ended { result: self.result.as_ref().map(Result::as_ref), verdict: self.verdict }
    }

    #[inline]
    pub(super) fn unless_failed(self) -> Result<Result<T, E>, Self> {
        match self.result {
            Some(result) if !self.verdict.outcome.is_failure() => Ok(result),
            _ => Err(self),
        }
    }
}
