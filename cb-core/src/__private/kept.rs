//! Keeps an async function's last failure across a backoff without costing its future `Send`.
//!
//! An `Ok` is kept only if a classifier could call it a failure. A `Box<dyn Error>` cannot cross an
//! await in a `Send` future at all, so its messages are kept in its place.

use std::error::Error;
use std::marker::PhantomData;

use crate::call::Ended;

/// Stands in for a `V`.
pub trait StandIn<V>: Sized {
    fn new(value: V) -> Self;
    fn restore(self) -> V;
}

pub struct AsIs<V>(V);

impl<V> StandIn<V> for AsIs<V> {
    fn new(value: V) -> Self {
        Self(value)
    }

    fn restore(self) -> V {
        self.0
    }
}

pub enum Nothing {}

impl<V> StandIn<V> for Nothing {
    fn new(_: V) -> Self {
        unreachable!("only a classifier can call an `Ok` a failure")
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
    fn new(error: Box<dyn Error + 'a>) -> Self {
        Self::of(&*error)
    }

    fn restore(self) -> Box<dyn Error + 'a> {
        Box::new(self)
    }
}

/// An error that is known not to be `Send`.
pub trait NotSend {
    type StandIn;
}

impl NotSend for Box<dyn Error + '_> {
    type StandIn = Messages;
}

/// An inherent method wins over a trait's, which is how such an error gets its own stand-in.
impl<T, E: NotSend> Ended<T, E> {
    #[doc(hidden)]
    pub fn error_stand_in(&self) -> PhantomData<E::StandIn> {
        PhantomData
    }
}

pub trait KeptAsIs<E> {
    fn error_stand_in(&self) -> PhantomData<AsIs<E>> {
        PhantomData
    }
}

impl<T, E> KeptAsIs<E> for Ended<T, E> {}

pub fn keep<KT: StandIn<T>, KE: StandIn<E>, T, E>(
    _: PhantomData<KE>,
    ended: Ended<T, E>,
) -> Ended<KT, KE> {
    ended.map(|result| result.map(KT::new).map_err(KE::new))
}

pub fn unkeep<KT: StandIn<T>, KE: StandIn<E>, T, E>(kept: Ended<KT, KE>) -> Ended<T, E> {
    kept.map(|result| result.map(KT::restore).map_err(KE::restore))
}
