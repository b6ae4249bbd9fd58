//! Loom's stand-ins for what `sync` exports.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub(crate) use loom::sync::atomic::{AtomicU32, AtomicU64};
pub(crate) use loom::sync::{Mutex, MutexGuard};

/// Loom's macro does not know `const` initializers.
macro_rules! loom_thread_local {
    ($($(#[$doc:meta])* static $name:ident: $ty:ty = const $init:block;)*) => {
        loom::thread_local! { $($(#[$doc])* static $name: $ty = $init;)* }
    };
}

pub(crate) use loom_thread_local as thread_local;

/// Loom's threads share one real thread. These indexes are never reused.
pub(crate) mod thread_index {
    use super::{AtomicUsize, Cell, Relaxed};

    loom::lazy_static! {
        static ref ISSUED: AtomicUsize = AtomicUsize::new(0);
    }

    loom::thread_local! {
        static INDEX: Cell<usize> = Cell::new(usize::MAX);
    }

    pub(crate) fn current() -> usize {
        INDEX.with(Cell::get)
    }

    pub(crate) fn claim() -> usize {
        if current() == usize::MAX {
            INDEX.with(|index| index.set(ISSUED.fetch_add(1, Relaxed)));
        }
        current()
    }
}
