//! What a caller sees when the breaker, not the dependency, ends a call.

use std::any::Any;
use std::error::Error;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use smol_str::SmolStr;

use crate::breaker::{Core, CoreRef};
use crate::circuit::nanos;

/// Why the breaker ended a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The circuit refused the call: it is open, out of probe slots or ramping up.
    Open,
    /// The `rate_limit` had no room for the call.
    RateLimited,
    /// The bulkhead had no place for the call.
    Saturated,
    /// The body ran past its `timeout`, `deadline` or `idle_timeout`. It may have had its effect.
    TimedOut,
    /// `classify` called an `Ok` a failure. Only `retry_if` and fallbacks see this.
    Unhealthy,
}

impl ErrorKind {
    /// Whether a breaker refused a call, which says nothing about any dependency.
    #[must_use]
    pub const fn is_refusal(self) -> bool {
        matches!(self, Self::Open | Self::RateLimited | Self::Saturated)
    }
}

impl fmt::Display for ErrorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Open => "the circuit is open",
            Self::RateLimited => "the rate limit is reached",
            Self::Saturated => "too many calls are in flight",
            Self::TimedOut => "the call timed out",
            Self::Unhealthy => "the result was classed as a failure",
        })
    }
}

/// A call that the breaker refused or cut short.
#[derive(Clone, thiserror::Error)]
pub struct BreakerError {
    breaker: Named,
    /// In nanoseconds, or zero if there is no hint.
    retry_after: u64,
    kind: ErrorKind,
    /// Whether a protected body, which had run, passed it on.
    is_passed_on: bool,
}

/// A breaker's name and key.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Identity {
    name: SmolStr,
    key: Option<SmolStr>,
}

/// A registered breaker is never freed, so its rejections count no references that threads would share.
#[derive(Clone)]
enum Named {
    Permanent(&'static Identity),
    Counted(Arc<Identity>),
}

#[inline]
fn identity(core: &Core) -> &Arc<Identity> {
    let new = || Arc::new(Identity { name: core.family.name.clone(), key: core.key.clone() });
    core.limits.identity.get_or_init(new)
}

impl BreakerError {
    #[inline]
    pub(crate) fn new(core: &CoreRef<'_>, kind: ErrorKind, retry_after: Option<Duration>) -> Self {
        let breaker = match core {
            CoreRef::Permanent(core) => Named::Permanent(identity(core)),
            core => Named::Counted(Arc::clone(identity(core))),
        };
        Self { breaker, retry_after: retry_after.map_or(0, nanos), kind, is_passed_on: false }
    }

    fn identity(&self) -> &Identity {
        match &self.breaker {
            Named::Permanent(identity) => identity,
            Named::Counted(identity) => identity,
        }
    }

    pub(crate) fn pass_on(&mut self) {
        self.is_passed_on = true;
    }

    /// Why the call ended.
    #[must_use]
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The breaker's name.
    #[must_use]
    pub fn name(&self) -> &str {
        &self.identity().name
    }

    /// The breaker's key, if it is keyed.
    #[must_use]
    pub fn key(&self) -> Option<&str> {
        self.identity().key.as_deref()
    }

    /// Whether the call was refused, so that its body never ran.
    ///
    /// It is false once a body that has run passes the error on as a `BreakerError` or a
    /// [`CallError`]. Inside an error type of your own it can't be reached, so check the
    /// [`name`](Self::name) there before you take a function's work for undone.
    #[must_use]
    pub fn is_rejection(&self) -> bool {
        self.kind.is_refusal() && !self.is_passed_on
    }

    /// How long to wait before calling again. Every rejection has a hint above zero.
    #[must_use]
    pub fn retry_after(&self) -> Option<Duration> {
        Some(Duration::from_nanos(self.retry_after)).filter(|hint| !hint.is_zero())
    }
}

impl PartialEq for BreakerError {
    fn eq(&self, other: &Self) -> bool {
        (self.identity(), self.kind, self.retry_after, self.is_passed_on)
            == (other.identity(), other.kind, other.retry_after, other.is_passed_on)
    }
}

impl Eq for BreakerError {}

impl fmt::Debug for BreakerError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("BreakerError");
        fields.field("name", &self.name()).field("key", &self.key()).field("kind", &self.kind);
        fields.field("retry_after", &self.retry_after()).finish_non_exhaustive()
    }
}

impl fmt::Display for BreakerError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "breaker `{}`", self.name())?;
        if let Some(key) = self.key() {
            write!(f, ", key `{}`", key.escape_debug())?;
        }
        write!(f, ": {}", self.kind)
    }
}

impl From<BreakerError> for io::Error {
    fn from(error: BreakerError) -> Self {
        let kind = match error.kind() {
            ErrorKind::Open => io::ErrorKind::ConnectionRefused,
            ErrorKind::RateLimited => io::ErrorKind::QuotaExceeded,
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
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CallError<E> {
    /// The breaker refused the call or cut it short.
    Breaker(BreakerError),
    /// The body ran and returned this error.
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

    /// The body's error, or the breaker's in the same type. Use it before `?` into `anyhow::Error`, if
    /// you will downcast that.
    pub fn flatten(self) -> E
    where
        E: From<BreakerError>,
    {
        match self {
            Self::Breaker(error) => error.into(),
            Self::Inner(error) => error,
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

impl<E: fmt::Display> fmt::Display for CallError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Breaker(error) => error.fmt(f),
            Self::Inner(error) => error.fmt(f),
        }
    }
}

/// The source of a [`CallError`] that is a refusal, by which one can be recognised whatever its `E`.
#[derive(Debug, thiserror::Error)]
#[error("refused in this process")]
#[non_exhaustive]
pub struct Refused;

/// `E` need not be an `Error`, so that `?` works when it is `anyhow::Error` or a `Box<dyn Error>`.
impl<E: fmt::Debug + fmt::Display + 'static> Error for CallError<E> {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match self {
            Self::Breaker(error) => error.kind.is_refusal().then_some(&Refused),
            Self::Inner(error) => {
                let error: &dyn Any = error;
                let boxed = error.downcast_ref::<Box<dyn Error + Send + Sync>>();
                boxed.map_or_else(
                    || error.downcast_ref::<io::Error>()?.source(),
                    |boxed| boxed.source(),
                )
            }
        }
    }
}

impl<E> From<E> for CallError<E> {
    fn from(error: E) -> Self {
        Self::Inner(error)
    }
}
