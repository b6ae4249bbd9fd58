use std::borrow::Cow;

use cb_core::Breaker;

/// Picks a request's breaker.
#[diagnostic::on_unimplemented(
    message = "the key cannot be taken from a `{Request}`",
    note = "`per_host` needs an HTTP request, and `key` a function of `&{Request}`"
)]
pub trait Key<Request> {
    /// What `poll_ready` makes of the circuit.
    const READINESS: Readiness = Readiness::Inner;

    /// The breaker for `request`, under the name of `breaker`.
    fn select(&self, breaker: &Breaker, request: &Request) -> Breaker;
}

/// What `poll_ready` makes of a circuit that refuses calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Readiness {
    /// Nothing: which circuit matters is not known before the request is.
    Inner,
    /// The service is ready to reject, even if the inner one is not ready.
    FailFast,
    /// The service is not ready.
    Backpressure,
}

/// A choice of breaker that a key may replace.
#[diagnostic::on_unimplemented(
    message = "a layer with `backpressure` or a `key` cannot be given a key",
    note = "`poll_ready` sees no request, so `backpressure` needs one breaker for the whole service"
)]
pub trait Rekey {}

/// One breaker for every request.
#[derive(Clone, Copy, Debug)]
pub struct Unkeyed;

impl Rekey for Unkeyed {}

impl<Request> Key<Request> for Unkeyed {
    const READINESS: Readiness = Readiness::FailFast;

    #[inline]
    fn select(&self, breaker: &Breaker, _: &Request) -> Breaker {
        breaker.clone()
    }
}

/// One breaker for every request, whose open circuit makes the service not ready.
#[derive(Clone, Copy, Debug)]
pub struct Backpressure;

impl<Request> Key<Request> for Backpressure {
    const READINESS: Readiness = Readiness::Backpressure;

    #[inline]
    fn select(&self, breaker: &Breaker, _: &Request) -> Breaker {
        breaker.clone()
    }
}

/// One breaker for each value of a function.
#[derive(Clone, Copy, Debug)]
pub struct KeyWith<F>(pub(crate) F);

impl<Request, F: Fn(&Request) -> Cow<'_, str>> Key<Request> for KeyWith<F> {
    #[inline]
    fn select(&self, breaker: &Breaker, request: &Request) -> Breaker {
        breaker.keyed(&(self.0)(request))
    }
}
