//! What the attribute's expansion names. It is no public API, and changes with the macro.
//!
//! Most of it lets the compiler tell apart by type what the macro cannot tell by syntax. Each trait
//! that a user can trip over says how to fix the mistake.

mod arguments;
mod fallback;
mod kept;
mod key;
mod results;

use std::time::Duration;

pub use arguments::{Held, again};
pub use fallback::{Reply, immediate, reply};
pub use inventory::submit;
pub use kept::{AsIs, Kept, KeptAsIs, Nothing, keep_as};
pub use key::{ByDisplay, ByInteger, ByStr, ByStrRef, Key};
pub use results::{attempt, raise, restore};

use crate::Value;
pub use crate::registry::Site;
pub use crate::settings::Stated;

/// Tells `window = CALLS` from `window = SPAN` in a constant, where no trait can be called.
/// The method's name is what the compiler shows for a constant of any other type.
pub struct WindowOf<T>(pub T);

impl WindowOf<u32> {
    #[must_use]
    pub const fn calls_as_u32_or_duration(self) -> Value {
        Value::Count(self.0)
    }
}

impl WindowOf<Duration> {
    #[must_use]
    pub const fn calls_as_u32_or_duration(self) -> Value {
        Value::Time(self.0)
    }
}

#[cfg(feature = "tokio")]
pub use crate::driver::Timed;
/// Without tokio, the attribute's own error is then the only one.
#[cfg(not(feature = "tokio"))]
pub use crate::driver::Untimed as Timed;

/// Expands to its input only if the `tokio` feature is off.
#[cfg(feature = "tokio")]
#[doc(hidden)]
#[macro_export]
macro_rules! __cb_without_tokio {
    ($($error:tt)*) => {};
}

#[cfg(not(feature = "tokio"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __cb_without_tokio {
    ($($error:tt)*) => { $($error)* };
}
