//! Loom's stand-ins for what `sync` exports.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub(crate) use loom::sync::atomic::{AtomicU32, AtomicU64};
pub(crate) use loom::sync::{Mutex, MutexGuard};

/// Loom's macro does not know `const` initializers.
macro_rules! loom_thread_local {
    ($($(#[$doc:meta])* static $name:ident: $ty:ty = const $init:block;)*) => {
        $($(#[$doc])* static $name: $crate::breaker::sync::LocalKey<$ty> = {
            loom::thread_local!(static KEY: $ty = $init);
            $crate::breaker::sync::LocalKey(&KEY)
        };)*
    };
}

/// Loom's key, with an error that can be compared as std's can.
pub(crate) struct LocalKey<T: 'static>(pub(crate) &'static loom::thread::LocalKey<T>);

impl<T> LocalKey<T> {
    pub(crate) fn with<R>(&self, read: impl FnOnce(&T) -> R) -> R {
        self.0.with(read)
    }

    pub(crate) fn try_with<R>(&self, read: impl FnOnce(&T) -> R) -> Result<R, ()> {
        self.0.try_with(read).map_err(drop)
    }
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
