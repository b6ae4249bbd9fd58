//! The rare ways out of a healthy call's path.

/// Declares a function that is cold, is never inlined and never unwinds.
///
/// Code to clean up after a call that might unwind takes the address of all that the caller holds,
/// which forces it into memory and doubles the cost of a healthy call. The C ABI is the one way to
/// tell another crate that no such code is needed.
///
/// A panic, which could come only from a waker or a fleet, is reported by the panic hook and goes no
/// further. So keeping the books never costs a caller its result.
macro_rules! aside {
    ($(#[$attribute:meta])* $visibility:vis fn $name:ident $parameters:tt $body:block) => {
        $(#[$attribute])*
        #[cold]
        #[inline(never)]
        #[allow(improper_ctypes_definitions, reason = "only Rust calls it")]
        $visibility extern "C" fn $name $parameters {
            drop(std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| $body)));
        }
    };
}

pub(crate) use aside;
