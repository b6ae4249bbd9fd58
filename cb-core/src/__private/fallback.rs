//! What a fallback returned: the function's result, or a future of it.

use std::future::Pending;

pub enum Reply<R, F> {
    Now(R),
    Later(F),
}

/// `When` keeps the two impls apart, and is inferred. A future's output is left to [`SyncFallback`],
/// or a wrong one would be reported twice.
#[diagnostic::on_unimplemented(
    message = "the fallback returns `{Self}`, but the function returns `{R}`",
    label = "give this the function's return type; it may be sync or async"
)]
pub trait AsyncFallback<R, When> {
    type Future: Future;

    fn reply(self) -> Reply<R, Self::Future>;
}

pub enum Now {}
pub enum Later {}

#[diagnostic::do_not_recommend]
impl<R> AsyncFallback<R, Now> for R {
    /// Not `Ready<R>`: awaiting that would make the function's future `Send` only if `R` is.
    type Future = Pending<R>;

    #[inline]
    fn reply(self) -> Reply<R, Pending<R>> {
        Reply::Now(self)
    }
}

#[diagnostic::do_not_recommend]
impl<R, F: Future> AsyncFallback<R, Later> for F {
    type Future = F;

    #[inline]
    fn reply(self) -> Reply<R, F> {
        Reply::Later(self)
    }
}

#[inline]
pub fn reply<R, V: AsyncFallback<R, When>, When>(value: V) -> Reply<R, V::Future> {
    value.reply()
}

#[diagnostic::on_unimplemented(
    message = "the fallback returns `{Self}`, but the function returns `{R}`",
    label = "give this the function's return type",
    note = "only an `async` function can have an async fallback"
)]
pub trait SyncFallback<R> {
    fn immediate(self) -> R;
}

#[diagnostic::do_not_recommend]
impl<R> SyncFallback<R> for R {
    #[inline]
    fn immediate(self) -> R {
        self
    }
}

#[inline]
pub fn immediate<R, V: SyncFallback<R>>(value: V) -> R {
    value.immediate()
}
