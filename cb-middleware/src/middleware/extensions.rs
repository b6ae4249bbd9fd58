//! Lending a request's extensions to its attempts, two of which can be in flight.
//!
//! What the middlewares below write reaches later attempts and the middlewares above, even from an
//! attempt that is cut short.

use std::mem;
use std::sync::{Mutex, MutexGuard, PoisonError};

use http::Extensions;

pub(super) struct Lender<'e>(Mutex<Original<'e>>);

struct Original<'e> {
    extensions: &'e mut Extensions,
    /// How many finished attempts have written to them.
    version: u32,
}

impl<'e> Lender<'e> {
    pub(super) fn new(extensions: &'e mut Extensions) -> Self {
        Self(Mutex::new(Original { extensions, version: 0 }))
    }

    /// The extensions for an attempt. They are copied only if a hedge may need them meanwhile.
    pub(super) fn lend(&self, may_be_hedged: bool) -> Loan<'_, 'e> {
        let Original { extensions, version } = &mut *self.lock();
        let extensions = if may_be_hedged { extensions.clone() } else { mem::take(*extensions) };
        Loan { lender: self, extensions, version: *version, is_finished: false }
    }

    fn lock(&self) -> MutexGuard<'_, Original<'e>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// One attempt's extensions, which go back when it is dropped.
pub(super) struct Loan<'a, 'e> {
    lender: &'a Lender<'e>,
    extensions: Extensions,
    version: u32,
    is_finished: bool,
}

impl Loan<'_, '_> {
    pub(super) fn extensions(&mut self) -> &mut Extensions {
        &mut self.extensions
    }

    /// The attempt has its result.
    pub(super) fn finish(mut self) {
        self.is_finished = true;
    }
}

impl Drop for Loan<'_, '_> {
    fn drop(&mut self) {
        let mut original = self.lender.lock();
        // The loser of a race must not undo what the winner wrote.
        if self.is_finished || original.version == self.version {
            mem::swap(original.extensions, &mut self.extensions);
            original.version = original.version.wrapping_add(self.is_finished.into());
        }
    }
}
