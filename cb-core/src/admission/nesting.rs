//! Which attempts the running code is already inside, so that a call can tell that it is nested.
//!
//! An inner call shares the outer one's probe slot and bulkhead place, or else it would be refused
//! what its own caller holds. It also leaves word of how it went, so that the outer one neither
//! repeats it nor counts its failure again.

use std::cell::{Cell, RefCell};
use std::marker::PhantomData;

use crate::breaker::Core;
use crate::breaker::sync::thread_local;

/// What an attempt and the calls nested in it tell each other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(clippy::struct_excessive_bools, reason = "any of them can hold without the others")]
pub(crate) struct Nest {
    /// It holds a probe slot or one of the few tickets of a recovery, or shares its caller's.
    pub(crate) has_slot: bool,
    /// The same for a bulkhead place.
    pub(crate) has_place: bool,
    pub(crate) inner_ran: bool,
    /// An inner call failed or was rejected, and has been counted.
    pub(crate) inner_failed: bool,
}

#[derive(Clone, Copy)]
struct Frame {
    /// The address of the attempt's breaker, or 0 outside every attempt.
    breaker: usize,
    nest: Nest,
}

const OUTSIDE: Frame = Frame {
    breaker: 0,
    nest: Nest { has_slot: false, has_place: false, inner_ran: false, inner_failed: false },
};

thread_local! {
    /// It stands apart from the others, so that most calls touch no `Vec`.
    static INNERMOST: Cell<Frame> = const { Cell::new(OUTSIDE) };
    static OTHERS: RefCell<Vec<Frame>> = const { RefCell::new(Vec::new()) };
}

#[inline]
fn address(core: &Core) -> usize {
    std::ptr::from_ref(core).addr()
}

/// The nearest attempt on `core` that the running code is inside.
#[inline]
pub(crate) fn outer(core: &Core) -> Option<Nest> {
    if INNERMOST.with(Cell::get).breaker == 0 { None } else { tell_outer(core, |_| ()) }
}

/// Changes what [`outer`] finds, and returns it.
pub(crate) fn tell_outer(core: &Core, tell: impl Fn(&mut Nest)) -> Option<Nest> {
    let told = |frame: &mut Frame| {
        (frame.breaker == address(core)).then(|| {
            tell(&mut frame.nest);
            frame.nest
        })
    };
    let mut innermost = INNERMOST.with(Cell::get);
    if let Some(nest) = told(&mut innermost) {
        INNERMOST.with(|cell| cell.set(innermost));
        return Some(nest);
    }
    // The others are gone if this thread is exiting.
    OTHERS.try_with(|others| others.borrow_mut().iter_mut().rev().find_map(told)).ok()?
}

/// Marks this thread as inside an attempt, for a sync body or for one poll of an async one.
pub(crate) struct Scope<'a> {
    nest: &'a mut Nest,
    enclosing: Frame,
    on_this_thread: PhantomData<*const ()>,
}

impl<'a> Scope<'a> {
    #[inline]
    pub(crate) fn enter(core: &Core, nest: &'a mut Nest) -> Self {
        let frame = Frame { breaker: address(core), nest: *nest };
        let enclosing = INNERMOST.with(|innermost| innermost.replace(frame));
        if enclosing.breaker != 0 {
            push(enclosing);
        }
        Self { nest, enclosing, on_this_thread: PhantomData }
    }
}

impl Drop for Scope<'_> {
    #[inline]
    fn drop(&mut self) {
        let enclosing =
            if self.enclosing.breaker == 0 { OUTSIDE } else { pop().unwrap_or(self.enclosing) };
        *self.nest = INNERMOST.with(|innermost| innermost.replace(enclosing)).nest;
    }
}

fn push(frame: Frame) {
    let _ = OTHERS.try_with(|others| others.borrow_mut().push(frame));
}

fn pop() -> Option<Frame> {
    OTHERS.try_with(|others| others.borrow_mut().pop()).ok()?
}
