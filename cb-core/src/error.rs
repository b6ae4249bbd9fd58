//! What a caller sees when the breaker, not the dependency, ends a call.

use std::time::Duration;
use std::{fmt, io};

use crate::circuit::nanos;
use crate::name::Name;

/// Why the breaker ended a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The circuit refused the call: it is open, out of probe slots or ramping up.
    Open,
    /// The bulkhead had no place for the call.
    Saturated,
    /// The body ran past its `timeout` or `deadline`. It may have had its effect.
    TimedOut,
    /// `classify` called an `Ok` a failure. Only `retry_if` and fallbacks see this.
    Unhealthy,
}

impl fmt::Display for ErrorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Open => "the circuit is open",
            Self::Saturated => "too many calls are in flight",
            Self::TimedOut => "the call timed out",
            Self::Unhealthy => "the result was classed as a failure",
        })
    }
}

/// A call that the breaker refused or cut short. Making or cloning one allocates nothing.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("breaker `{}`: {}", self.name(), self.kind())]
#[non_exhaustive]
pub struct BreakerError {
    name: Name,
    /// The hint in nanoseconds, or 0, above two bits of kind. Whole words are the cheapest to return.
    detail: u64,
}

impl BreakerError {
    const KINDS: [ErrorKind; 4] =
        [ErrorKind::Open, ErrorKind::Saturated, ErrorKind::TimedOut, ErrorKind::Unhealthy];

    pub(crate) fn new(name: Name, kind: ErrorKind, retry_after: Option<Duration>) -> Self {
        Self::with_nanos(name, kind, retry_after.map_or(0, nanos))
    }

    #[inline]
    pub(crate) fn with_nanos(name: Name, kind: ErrorKind, retry_after: u64) -> Self {
        Self { name, detail: retry_after.min(u64::MAX >> 2) << 2 | kind as u64 }
    }

    /// Why the call ended.
    #[must_use]
    pub fn kind(&self) -> ErrorKind {
        Self::KINDS[(self.detail & 3) as usize]
    }

    /// The breaker's name.
    #[must_use]
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether the breaker called [`name`](Self::name) refused its call, so that its body never ran.
    ///
    /// A body that has run can pass on the rejection of a call that it made. Check the name before
    /// you take a function's work for undone.
    #[must_use]
    pub fn is_rejection(&self) -> bool {
        matches!(self.kind(), ErrorKind::Open | ErrorKind::Saturated)
    }

    /// How long to wait before calling again. Every rejection has a hint above zero.
    #[must_use]
    pub fn retry_after(&self) -> Option<Duration> {
        Some(Duration::from_nanos(self.detail >> 2)).filter(|hint| !hint.is_zero())
    }
}

impl fmt::Debug for BreakerError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("BreakerError");
        fields.field("name", &self.name).field("kind", &self.kind());
        fields.field("retry_after", &self.retry_after()).finish_non_exhaustive()
    }
}

impl From<BreakerError> for io::Error {
    fn from(error: BreakerError) -> Self {
        let kind = match error.kind() {
            ErrorKind::Open => io::ErrorKind::ConnectionRefused,
            ErrorKind::Saturated => io::ErrorKind::ResourceBusy,
            ErrorKind::TimedOut => io::ErrorKind::TimedOut,
            ErrorKind::Unhealthy => io::ErrorKind::Other,
        };
        Self::new(kind, error)
    }
}

impl From<BreakerError> for String {
    fn from(error: BreakerError) -> Self {
        error.to_string()
    }
}

/// The breaker's error or the body's own.
///
/// It also serves as the error type of an annotated function when you don't own `E`:
///
/// ```
/// use cb_core::{CallError, circuit_breaker};
///
/// #[circuit_breaker]
/// fn parse(text: &str) -> Result<u32, CallError<std::num::ParseIntError>> {
///     Ok(text.parse::<u32>()? + 1)
/// }
///
/// assert!(matches!(parse("x"), Err(CallError::Inner(_))));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CallError<E> {
    /// The breaker refused the call or cut it short.
    #[error(transparent)]
    Breaker(BreakerError),
    /// The body ran and returned this error.
    #[error(transparent)]
    Inner(E),
}

impl<E> CallError<E> {
    /// The breaker's error, if this is one.
    pub fn breaker_error(&self) -> Option<&BreakerError> {
        match self {
            Self::Breaker(error) => Some(error),
            Self::Inner(_) => None,
        }
    }

    /// The body's error, if this is one.
    pub fn into_inner(self) -> Option<E> {
        match self {
            Self::Breaker(_) => None,
            Self::Inner(error) => Some(error),
        }
    }

    /// [`BreakerError::kind`], or `None` for the body's own error.
    pub fn kind(&self) -> Option<ErrorKind> {
        self.breaker_error().map(BreakerError::kind)
    }

    /// [`BreakerError::name`], or `None` for the body's own error.
    pub fn name(&self) -> Option<&str> {
        self.breaker_error().map(BreakerError::name)
    }

    /// [`BreakerError::is_rejection`], or `false` for the body's own error.
    pub fn is_rejection(&self) -> bool {
        self.breaker_error().is_some_and(BreakerError::is_rejection)
    }

    /// [`BreakerError::retry_after`], or `None` for the body's own error.
    pub fn retry_after(&self) -> Option<Duration> {
        self.breaker_error().and_then(BreakerError::retry_after)
    }
}

impl<E> From<E> for CallError<E> {
    fn from(error: E) -> Self {
        Self::Inner(error)
    }
}
