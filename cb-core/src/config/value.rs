//! A setting's value, and the typed fields that it becomes.

use std::fmt;
use std::marker::PhantomData;
use std::time::Duration;

/// What a [`Setting`](crate::Setting) is set to.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// A number of calls, attempts or keys.
    Count(u32),
    /// A share, in percent.
    Percent(f64),
    /// A duration.
    Time(Duration),
    /// So many attempts in so long.
    Rate(u32, Duration),
    /// Yes or no.
    Flag(bool),
    /// The breaker works it out.
    Auto,
    /// The rule is turned off.
    Off,
}

/// As it is written in an override: `5`, `50%`, `1m 30s`, `20/1s`, `true`, `auto` or `off`.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Count(count) => write!(f, "{count}"),
            Self::Percent(percent) => write!(f, "{percent}%"),
            Self::Time(time) => write!(f, "{}", humantime::format_duration(time)),
            Self::Rate(count, time) => write!(f, "{count}/{}", Self::Time(time)),
            Self::Flag(flag) => write!(f, "{flag}"),
            Self::Auto => f.write_str("auto"),
            Self::Off => f.write_str("off"),
        }
    }
}

/// The calls that `failure_rate` looks at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Window {
    /// Exactly the last so many calls.
    Calls(u32),
    /// The calls of this last stretch of time, which expire a tenth of it at a time.
    Time(Duration),
}

impl From<u32> for Window {
    fn from(calls: u32) -> Self {
        Self::Calls(calls)
    }
}

impl From<Duration> for Window {
    fn from(span: Duration) -> Self {
        Self::Time(span)
    }
}

/// How long a call waits for an answer before it starts one more attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hedge {
    /// This long.
    After(Duration),
    /// About the usual 95th percentile. There is no hedge until that is known.
    Auto,
}

impl From<Duration> for Hedge {
    fn from(delay: Duration) -> Self {
        Self::After(delay)
    }
}

/// The type of a field in the table of settings.
pub(crate) trait Field: Copy {
    /// Whether the setting can be `"off"`.
    const IS_OPTIONAL: bool = false;

    fn to_value(self) -> Value;
}

impl<T: Field> Field for Option<T> {
    const IS_OPTIONAL: bool = true;

    fn to_value(self) -> Value {
        self.map_or(Value::Off, T::to_value)
    }
}

/// Turns a value into a field of type `T`. A trait's method could not be called in a constant.
pub(super) struct Typed<T>(PhantomData<T>);

/// Each pair is read both ways, as a pattern and as an expression.
macro_rules! fields {
    ($($type:ty { $([$($field:tt)+] = [$($value:tt)+]),+ })*) => {$(
        #[allow(dead_code, reason = "a type may be used only as it is, or only as an option")]
        const _: () = {
            impl Typed<Option<$type>> {
                pub(super) const fn from(value: Value, _default: Value) -> Option<$type> {
                    match value {
                        $(Value::$($value)+ => Some($($field)+),)+
                        _ => None,
                    }
                }
            }

            impl Typed<$type> {
                pub(super) const fn from(value: Value, default: Value) -> $type {
                    match Typed::<Option<$type>>::from(value, default) {
                        Some(field) => field,
                        None => Self::from(default, default),
                    }
                }
            }
        };

        impl Field for $type {
            fn to_value(self) -> Value {
                match self {
                    $($($field)+ => Value::$($value)+,)+
                }
            }
        }
    )*};
}

fields! {
    u32 { [count] = [Count(count)] }
    f64 { [percent] = [Percent(percent)] }
    bool { [flag] = [Flag(flag)] }
    Duration { [time] = [Time(time)] }
    (u32, Duration) { [(count, time)] = [Rate(count, time)] }
    Window { [Window::Calls(calls)] = [Count(calls)], [Window::Time(span)] = [Time(span)] }
    Hedge { [Hedge::After(delay)] = [Time(delay)], [Hedge::Auto] = [Auto] }
}
