//! Turns the `key` expression into a breaker. Called as `(&&&Key(&key)).keyed(..)`, method lookup
//! takes the first of these traits that fits, so a string is never formatted.

use std::fmt::Display;
use std::ops::Deref;

use crate::breaker::Breaker;
use crate::keys::with_text;

pub struct Key<'a, K: ?Sized>(pub &'a K);

pub trait ByStr {
    fn keyed(&self, breaker: &Breaker) -> Breaker;
}

impl<K: Deref<Target = str>> ByStr for &&Key<'_, K> {
    #[inline]
    fn keyed(&self, breaker: &Breaker) -> Breaker {
        breaker.keyed(self.0)
    }
}

pub trait ByStrRef {
    fn keyed(&self, breaker: &Breaker) -> Breaker;
}

impl<K: Deref<Target: Deref<Target = str>>> ByStrRef for &Key<'_, K> {
    #[inline]
    fn keyed(&self, breaker: &Breaker) -> Breaker {
        breaker.keyed(self.0)
    }
}

pub trait ByInteger {
    fn keyed(&self, breaker: &Breaker) -> Breaker;
}

impl<K: itoa::Integer> ByInteger for &Key<'_, K> {
    #[inline]
    fn keyed(&self, breaker: &Breaker) -> Breaker {
        breaker.keyed(itoa::Buffer::new().format(*self.0))
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a `key`",
    label = "give something that derefs to `str` or is `Display`, such as one of its fields"
)]
pub trait DisplayKey: Display {}

#[diagnostic::do_not_recommend]
impl<K: Display + ?Sized> DisplayKey for K {}

pub trait ByDisplay<K: ?Sized> {
    fn keyed(&self, breaker: &Breaker) -> Breaker
    where
        K: DisplayKey;
}

impl<K: ?Sized> ByDisplay<K> for Key<'_, K> {
    #[inline]
    fn keyed(&self, breaker: &Breaker) -> Breaker
    where
        K: DisplayKey,
    {
        with_text(self.0, |key| breaker.keyed(key))
    }
}
