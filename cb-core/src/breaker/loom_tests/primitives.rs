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

/// Loom's threads share one real thread, so the `thread_local` crate would give them one slot.
#[derive(Debug, Default)]
pub(crate) struct ThreadLocal<T>([T; loom::MAX_THREADS]);

loom::lazy_static! {
    static ref THREADS_SEEN: AtomicUsize = AtomicUsize::new(0);
}

loom::thread_local! {
    static INDEX: Cell<Option<usize>> = Cell::new(None);
}

impl<T> ThreadLocal<T> {
    pub(crate) fn get(&self) -> Option<&T> {
        INDEX.with(Cell::get).map(|index| &self.0[index])
    }

    pub(crate) fn get_or(&self, _: impl FnOnce() -> T) -> &T {
        let index = INDEX.with(Cell::get).unwrap_or_else(|| THREADS_SEEN.fetch_add(1, Relaxed));
        INDEX.with(|own| own.set(Some(index)));
        &self.0[index]
    }
}

impl<'a, T> IntoIterator for &'a ThreadLocal<T> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}
