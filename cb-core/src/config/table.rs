//! What is made from the table of settings, whose rows are in `cb-macros/src/table.rs`.

use std::time::Duration;

use super::limits::Limit::{
    self, AtLeast, AtLeastStated, AtMost, Largest, MayBeAuto, MayBeZero, Needs,
};
use super::plan::RetryCounts;
use super::stated::Stated;
use super::value::Value::{self, Count, Flag, Off, Percent, Time};
use super::value::{Field, Hedge, Typed, Window};

/// How a setting is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Unit {
    Count,
    Percent,
    Time,
    CountOrTime,
    TimeOrAuto,
    Rate,
    Flag,
}

pub(super) struct Row {
    name: &'static str,
    pub(super) unit: Unit,
    pub(super) default: Value,
    pub(super) may_be_off: bool,
    pub(super) limits: &'static [Limit],
}

const fn seconds(seconds: u64) -> Value {
    Time(Duration::from_secs(seconds))
}

macro_rules! define_setting {
    ($($_scope:ident {$(
        $(#[$doc:meta])* $variant:ident $name:ident: $unit:ident => $type:ty = $default:expr, $limits:tt, $_others:tt;
    )*})*) => {
        /// An option that takes a value, and that an override can change.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Setting {
            $($($(#[$doc])* $variant,)*)*
        }

        impl Setting {
            /// Every setting: the breaker's, then those of a single function.
            pub const ALL: &[Self] = &[$($(Self::$variant,)*)*];
        }

        static ROWS: [Row; Setting::ALL.len()] = [$($(Row {
            name: stringify!($name),
            unit: Unit::$unit,
            default: $default,
            may_be_off: <$type as Field>::IS_OPTIONAL,
            limits: &$limits,
        },)*)*];
    };
}

cb_macros::with_settings!(define_setting);

impl Setting {
    /// The option's name in the attribute.
    #[must_use]
    pub const fn name(self) -> &'static str {
        self.row().name
    }

    /// Whether every function that uses a breaker's name shares this setting.
    #[must_use]
    pub const fn is_shared(self) -> bool {
        (self as usize) < Self::Timeout as usize
    }

    pub(super) const fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }
}

/// A struct with a field for each row, and then the fields in its braces.
macro_rules! define_struct {
    ($(#[$attribute:meta])* $struct:ident { $($(#[$more_doc:meta])* $visibility:vis $more:ident: $more_type:ty = $start:expr,)* } {$(
        $(#[$doc:meta])* $variant:ident $name:ident: $_unit:ident => $type:ty = $default:expr, $_limits:tt, $_others:tt;
    )*}) => {
        $(#[$attribute])*
        #[non_exhaustive]
        pub struct $struct {
            $($(#[$doc])* pub $name: $type,)*
            $($(#[$more_doc])* $visibility $more: $more_type,)*
        }

        impl $struct {
            /// Each field as stated, or else its default.
            pub(super) const fn from_rows(stated: &Stated) -> Self {
                Self {
                    $($name: Typed::<$type>::from(stated.or_default(Setting::$variant), $default),)*
                    $($more: $start,)*
                }
            }

            pub(super) fn field(&self, setting: Setting) -> Option<Value> {
                match setting {
                    $(Setting::$variant => Some(self.$name.to_value()),)*
                    _ => None,
                }
            }
        }
    };
}

macro_rules! define_structs {
    (breaker $breaker:tt function $function:tt) => {
        define_struct! {
            /// The settings in force on a breaker, defaults filled in. `None` means that a rule is off.
            #[derive(Clone, Debug, PartialEq)]
            Settings {
                /// Whether the circuit opens by its own judgement. An override's `failure_rate` may
                /// open it too.
                pub auto_opening: bool = false,
                /// Whether the circuit recovers by its own judgement, and not by `cooldown` and its like.
                pub auto_recovery: bool = false,
                /// A stated `min_calls` is followed to the letter.
                pub(crate) min_calls_is_stated: bool = false,
                /// The mode that overrides give, which holds while no operator forces another.
                pub(crate) mode: crate::Mode = crate::Mode::Auto,
                /// The overrides, if any is of a function option.
                pub(crate) plan_overrides: Option<std::sync::Arc<Stated>> = None,
            } $breaker
        }

        define_struct! {
            /// The time limits, retries and hedging of one function or [`Policy`](crate::Policy).
            #[derive(Clone, Copy, Debug, PartialEq, Eq)]
            Plan {
                /// Which attempts feed the circuit.
                pub retry_counts: RetryCounts = RetryCounts::Attempts,
            } $function
        }
    };
}

cb_macros::with_settings!(define_structs);

/// A method for each row, on a builder whose `draft` field is a [`Draft`](super::Draft).
macro_rules! builder_methods {
    ({$(
        $(#[$doc:meta])* $variant:ident $name:ident: $unit:ident => $_type:ty = $_default:expr, $_limits:tt, $_others:tt;
    )*}) => {
        $($crate::config::builder_methods!($unit $(#[$doc])* $variant $name);)*
    };
    (Count $($row:tt)*) => { $crate::config::builder_methods!(@ (count: u32) set(count) $($row)*); };
    (Flag $($row:tt)*) => { $crate::config::builder_methods!(@ (on: bool) set(on) $($row)*); };
    (Time $($row:tt)*) => {
        $crate::config::builder_methods!(@ (time: ::std::time::Duration) set(time) $($row)*);
    };
    (Rate $($row:tt)*) => {
        $crate::config::builder_methods!(@ (attempts: u32, per: ::std::time::Duration) set((attempts, per)) $($row)*);
    };
    (CountOrTime $($row:tt)*) => {
        $crate::config::builder_methods!(@ (size: impl Into<$crate::Window>) set(size.into()) $($row)*);
    };
    (TimeOrAuto $($row:tt)*) => {
        $crate::config::builder_methods!(@ (delay: impl Into<$crate::Hedge>) set(delay.into()) $($row)*);
    };
    (Percent $($row:tt)*) => {
        $crate::config::builder_methods!(@ (percent: impl Into<$crate::Percentage>) set_percentage(percent.into()) $($row)*);
    };
    (@ ($($parameters:tt)*) $set:ident($value:expr) $(#[$doc:meta])* $variant:ident $name:ident) => {
        $(#[$doc])*
        pub fn $name(mut self, $($parameters)*) -> Self {
            self.draft.$set($crate::Setting::$variant, $value);
            self
        }
    };
}

pub(crate) use builder_methods;
