//! Keeps an async function's last failure across a backoff without costing its future `Send`.
//!
//! An `Ok` is kept only if `classify` could call it a failure. A `Box<dyn Error>` cannot cross an
//! await in a `Send` future at all, so its messages are kept in its place.

use std::borrow::Borrow;
use std::error::Error;
use std::marker::PhantomData;

use crate::Breaker;
use crate::driver::{Attempt, Call, Keep, Retry};

/// Stands in for a `V`.
pub trait StandIn<V>: Sized {
    fn new(value: V) -> Result<Self, V>;
    fn restore(self) -> V;
}

pub struct AsIs<V>(V);

impl<V> StandIn<V> for AsIs<V> {
    fn new(value: V) -> Result<Self, V> {
        Ok(Self(value))
    }

    fn restore(self) -> V {
        self.0
    }
}

pub enum Nothing {}

impl<V> StandIn<V> for Nothing {
    fn new(value: V) -> Result<Self, V> {
        Err(value)
    }

    fn restore(self) -> V {
        match self {}
    }
}

/// An error's message, and those of its sources.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Messages {
    message: String,
    source: Option<Box<Messages>>,
}

impl Messages {
    fn of(error: &dyn Error) -> Self {
        Self {
            message: error.to_string(),
            source: error.source().map(|source| Box::new(Self::of(source))),
        }
    }
}

impl<'a> StandIn<Box<dyn Error + 'a>> for Messages {
    fn new(error: Box<dyn Error + 'a>) -> Result<Self, Box<dyn Error + 'a>> {
        Ok(Self::of(&*error))
    }

    fn restore(self) -> Box<dyn Error + 'a> {
        Box::new(self)
    }
}

pub struct Kept<T, E>(Result<T, E>);

impl<T, E, KT: StandIn<T>, KE: StandIn<E>> Keep<T, E> for Kept<KT, KE> {
    fn keep(result: Result<T, E>) -> Result<Self, Result<T, E>> {
        match result {
            Ok(value) => KT::new(value).map(Ok).map_err(Ok),
            Err(error) => KE::new(error).map(Err).map_err(Err),
        }
        .map(Self)
    }

    fn restore(self) -> Result<T, E> {
        self.0.map(KT::restore).map_err(KE::restore)
    }
}

/// An inherent method wins over a trait's, which is how `Box<dyn Error>` gets its own stand-in.
impl<T, X> Attempt<T, Box<dyn Error + '_>, X> {
    #[doc(hidden)]
    #[inline]
    pub fn error_stand_in(&self) -> PhantomData<Messages> {
        PhantomData
    }
}

pub trait KeptAsIs<E> {
    #[inline]
    fn error_stand_in(&self) -> PhantomData<AsIs<E>> {
        PhantomData
    }
}

impl<T, E, X> KeptAsIs<E> for Attempt<T, E, X> {}

/// Only settles the type that `call` keeps an error as.
#[inline]
pub fn keep_as<B: Borrow<Breaker>, L, KT, KE, X, P>(
    _call: &Call<B, L, Retry<Kept<KT, KE>, X, P>>,
    _: PhantomData<KE>,
) {
}
