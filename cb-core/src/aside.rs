//! The rare ways out of a healthy call's path.

use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Runs code that may reach a listener, a fleet or a waker. A panic in it is reported by the panic
/// hook and goes no further, so that it can neither leave the books half kept nor break a call.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn contain(work: impl FnOnce()) {
    if let Err(payload) = catch_unwind(AssertUnwindSafe(work)) {
        // The payload's destructor is foreign code too.
        std::mem::forget(catch_unwind(AssertUnwindSafe(|| drop(payload))));
    }
}

/// Declares a function that is cold, is never inlined and never unwinds.
///
/// Code to clean up after a call that might unwind takes the address of all that the caller holds,
/// which forces it into memory and doubles the cost of a healthy call. The C ABI is the one way to
/// tell another crate that no such code is needed.
macro_rules! aside {
    ($(#[$attribute:meta])* $visibility:vis fn $name:ident $(<$generic:ident>)? ($($parameters:tt)*) $body:block) => {
        $(#[$attribute])*
        #[cold]
        #[inline(never)]
        #[allow(improper_ctypes_definitions, reason = "only Rust calls it")]
        $visibility extern "C" fn $name $(<$generic>)? ($($parameters)*) {
            $crate::aside::contain(|| $body);
        }
    };
}

pub(crate) use aside;

/// An `Option` of something that few calls have, dropped out of line and by value.
///
/// The destructor of whatever holds it then stays small enough to inline, and takes no address.
#[derive(Clone)]
pub(crate) struct Rare<T>(ManuallyDrop<Option<T>>);

impl<T> Rare<T> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn new(value: T) -> Self {
        Self(ManuallyDrop::new(Some(value)))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn get(&self) -> Option<&T> {
        self.0.as_ref()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn get_mut(&mut self) -> Option<&mut T> {
        self.0.as_mut()
    }
}

impl<T> Default for Rare<T> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn default() -> Self {
        Self(ManuallyDrop::new(None))
    }
}

impl<T> Drop for Rare<T> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn drop(&mut self) {
        aside! {
            fn discard<T>(value: T) {
                drop(value);
            }
        }
        if let Some(value) = self.0.take() {
            discard(value);
        }
    }
}
