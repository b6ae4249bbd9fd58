//! Every case, and the work that they all protect.
//!
//! As in a service, the body is not inlined, and futures are polled as an executor polls them.

mod chain;
mod closed;
mod futures;
mod keyed;
mod layer;
mod limits;
mod open;
pub mod peers;
mod reads;
mod rules;
mod streams;

use std::hint::black_box;

use cb_core::BreakerError;

use crate::Bench;

/// Runs every case.
pub fn all(bench: &mut Bench) {
    closed::cases(bench);
    open::cases(bench);
    rules::cases(bench);
    futures::cases(bench);
    chain::cases(bench);
    limits::cases(bench);
    streams::cases(bench);
    // Before the keyed cases, whose keys would be read too.
    reads::cases(bench);
    keyed::cases(bench);
    layer::cases(bench);
}

/// The error of every contender's body.
#[derive(Debug)]
pub enum Error {
    /// The dependency failed.
    Down,
    /// A peer rejected the call or timed it out.
    Refused,
    /// We did.
    Breaker(BreakerError),
}

impl From<BreakerError> for Error {
    #[inline]
    fn from(error: BreakerError) -> Self {
        Self::Breaker(error)
    }
}

/// What every body returns.
pub type Answer = Result<u64, Error>;

/// A dependency that works, as far as the optimizer cannot tell.
#[inline(never)]
fn healthy(number: u64) -> Answer {
    if black_box(number) == u64::MAX { Err(Error::Down) } else { Ok(number) }
}

/// A dependency that fails one call in ten.
#[inline]
fn flaky(number: u64) -> Answer {
    healthy(if is_unlucky(number) { u64::MAX } else { number })
}

#[inline]
fn is_unlucky(number: u64) -> bool {
    number % 10 == 9
}
