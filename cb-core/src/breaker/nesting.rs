//! Which breakers the running code is already inside, as a probe, in a bulkhead place or
//! as one of the calls that ramp-up lets through.
//!
//! A call to one of them runs under the outer permit. Otherwise it would be refused the slot that
//! its own caller holds, and the circuit would never recover.

use std::cell::{Cell, RefCell};
use std::marker::PhantomData;

use super::sync::thread_local;
use crate::aside::aside;

thread_local! {
    /// The innermost breaker's address, or 0. It stands apart so that most calls touch no `Vec`.
    static INNERMOST: Cell<usize> = const { Cell::new(0) };
    static OUTER: RefCell<Vec<usize>> = const { RefCell::new(Vec::new()) };
}

#[inline]
pub(super) fn is_outside_all() -> bool {
    INNERMOST.with(Cell::get) == 0
}

pub(super) fn is_inside(breaker: usize) -> bool {
    let innermost = INNERMOST.with(Cell::get);
    innermost != 0
        && (innermost == breaker
            || OUTER.try_with(|outer| outer.borrow().contains(&breaker)) == Ok(true))
}

/// Marks this thread as inside a breaker, for a sync body or for one poll of an async one.
pub(crate) struct Scope {
    enclosing: usize,
    on_this_thread: PhantomData<*const ()>,
}

impl Scope {
    #[inline]
    pub(super) fn enter(breaker: usize) -> Self {
        let enclosing = INNERMOST.with(|innermost| innermost.replace(breaker));
        if enclosing != 0 {
            push_outer(enclosing);
        }
        Self { enclosing, on_this_thread: PhantomData }
    }
}

impl Drop for Scope {
    #[inline]
    fn drop(&mut self) {
        std::hint::cold_path();
        INNERMOST.with(|innermost| innermost.set(self.enclosing));
        if self.enclosing != 0 {
            pop_outer();
        }
    }
}

aside! {
    /// Does nothing once the thread's locals are gone: only the innermost breaker is known then.
    fn push_outer(breaker: usize) {
        let _ = OUTER.try_with(|outer| outer.borrow_mut().push(breaker));
    }
}

aside! {
    fn pop_outer() {
        let _ = OUTER.try_with(|outer| outer.borrow_mut().pop());
    }
}
