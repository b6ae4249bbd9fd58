//! Which attempts the running code is already inside, so that a call can tell that it is nested.
//!
//! An inner call shares the outer one's probe slot and bulkhead place, or else it would be refused
//! what its own caller holds. It also leaves word of how it went, so that the outer one neither
//! repeats it nor counts its failure again.

use std::cell::{Cell, RefCell};
use std::marker::PhantomData;

use crate::breaker::sync::thread_local;
use crate::breaker::{Core, Ending};
use crate::circuit::Outcome;

bitflags::bitflags! {
    /// What an attempt and the calls nested in it tell each other.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Nest: u8 {
        /// It holds a probe slot or one of the few tickets of a recovery, or shares its caller's.
        const HAS_SLOT = 1;
        /// The same for a bulkhead place.
        const HAS_PLACE = 2;
        const INNER_RAN = 4;
        /// An inner call failed or was rejected, and has been counted.
        const INNER_FAILED = 8;
    }
}

impl Nest {
    /// How an attempt's `ending` counts. If an inner call has failed, it only passes that failure on.
    pub(crate) fn excuse(self, ending: Ending) -> Ending {
        match ending {
            _ if !self.contains(Self::INNER_FAILED) => ending,
            Ending::Finished(outcome) if outcome.is_failure() => Ending::Finished(Outcome::Ignore),
            Ending::Dropped { .. } => Ending::Cancelled,
            _ => ending,
        }
    }
}

/// Stands for a breaker's address while the thread is inside no attempt.
const OUTSIDE: usize = 0;

thread_local! {
    /// The innermost attempt's breaker. It stands apart from the others, so that most calls touch no `Vec`.
    static BREAKER: Cell<usize> = const { Cell::new(OUTSIDE) };
    static NEST: Cell<Nest> = const { Cell::new(Nest::empty()) };
    static OTHERS: RefCell<Vec<(usize, Nest)>> = const { RefCell::new(Vec::new()) };
}

#[inline]
fn address(core: &Core) -> usize {
    std::ptr::from_ref(core).addr()
}

/// The nearest attempt on `core` that the running code is inside.
#[inline]
pub(crate) fn outer(core: &Core) -> Option<Nest> {
    if BREAKER.with(Cell::get) == OUTSIDE { None } else { tell_outer(core, Nest::empty()) }
}

/// Adds `news` to what [`outer`] finds, and returns that.
pub(crate) fn tell_outer(core: &Core, news: Nest) -> Option<Nest> {
    if BREAKER.with(Cell::get) == address(core) {
        return Some(NEST.with(|nest| nest.replace(nest.get() | news)) | news);
    }
    let tell = |others: &RefCell<Vec<(usize, Nest)>>| {
        let mut others = others.borrow_mut();
        let (_, nest) = others.iter_mut().rfind(|(breaker, _)| *breaker == address(core))?;
        *nest |= news;
        Some(*nest)
    };
    // The others are gone if this thread is exiting.
    OTHERS.try_with(tell).ok()?
}

/// Marks this thread as inside an attempt, for a sync body or for one poll of an async one.
pub(crate) struct Scope<'a> {
    nest: &'a mut Nest,
    enclosing: usize,
    on_this_thread: PhantomData<*const ()>,
}

impl<'a> Scope<'a> {
    #[inline]
    pub(crate) fn enter(core: &Core, nest: &'a mut Nest) -> Self {
        let enclosing = BREAKER.with(|breaker| breaker.replace(address(core)));
        if enclosing != OUTSIDE {
            push(enclosing);
        }
        NEST.with(|innermost| innermost.set(*nest));
        Self { nest, enclosing, on_this_thread: PhantomData }
    }
}

impl Drop for Scope<'_> {
    #[inline]
    fn drop(&mut self) {
        *self.nest = NEST.with(Cell::get);
        BREAKER.with(|breaker| breaker.set(self.enclosing));
        if self.enclosing != OUTSIDE {
            pop();
        }
    }
}

#[cold]
fn push(breaker: usize) {
    let _ = OTHERS.try_with(|others| others.borrow_mut().push((breaker, NEST.with(Cell::get))));
}

#[cold]
fn pop() {
    let outer = OTHERS.try_with(|others| others.borrow_mut().pop()).ok().flatten();
    NEST.with(|nest| nest.set(outer.unwrap_or_default().1));
}
