//! What the attribute's expansion names. It is no public API, and changes with the macro.
//!
//! Most of it lets the compiler tell apart by type what the macro cannot tell by syntax. Each trait
//! that a user can trip over says how to fix the mistake.

mod arguments;
mod fallback;
mod hedge;
mod kept;
mod key;
pub mod policy;
mod results;
pub mod stream;

pub use std::boxed::Box;
use std::time::Duration;

pub use arguments::{Held, again};
pub use fallback::{Reply, immediate, reply};
pub use hedge::hedged;
pub use inventory::submit;
pub use kept::{AsIs, KeptAsIs, Nothing, keep, unkeep};
pub use key::{ByDisplay, ByInteger, ByStr, ByStrRef, Key};
pub use results::{
    PassedOn, by_default, count_fallback, ended, finish, outcome, raise, result, result_or_raise,
    run, succeed, typed, unless_failed,
};

use crate::config::Value;
pub use crate::config::{Fault, Stated};
pub use crate::keys::without_credentials;
pub use crate::registry::{Name, Site};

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

/// The same for `hedge = DELAY` and `hedge = Hedge::Auto`.
pub struct HedgeOf<T>(pub T);

impl HedgeOf<Duration> {
    #[must_use]
    pub const fn duration_or_hedge(self) -> Value {
        Value::Time(self.0)
    }
}

impl HedgeOf<crate::Hedge> {
    #[must_use]
    pub const fn duration_or_hedge(self) -> Value {
        match self.0 {
            crate::Hedge::After(delay) => Value::Time(delay),
            crate::Hedge::Auto => Value::Auto,
        }
    }
}

#[must_use]
pub const fn rate((attempts, per): (u32, Duration)) -> Value {
    Value::Rate(attempts, per)
}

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
