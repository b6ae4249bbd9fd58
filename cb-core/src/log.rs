//! Events for `tracing`, with the target `cb_core`. Without that feature they do nothing.

macro_rules! event {
    ($level:ident, $($field:ident = $value:expr,)* $message:literal $(,)?) => {{
        // A subscriber is someone else's code.
        #[cfg(feature = "tracing")]
        $crate::contain::contain(|| tracing::$level!(target: "cb_core", $($field = $value,)* $message));
        #[cfg(not(feature = "tracing"))]
        let _ = || {
            let _ = ($(&$value,)* format!($message));
        };
    }};
}

macro_rules! debug {
    ($($event:tt)*) => { $crate::log::event!(debug, $($event)*) };
}

macro_rules! info {
    ($($event:tt)*) => { $crate::log::event!(info, $($event)*) };
}

macro_rules! warning {
    ($($event:tt)*) => { $crate::log::event!(warn, $($event)*) };
}

macro_rules! error {
    ($($event:tt)*) => { $crate::log::event!(error, $($event)*) };
}

pub(crate) use {debug, error, event, info, warning as warn};
