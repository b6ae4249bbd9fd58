//! The choices made on a builder. They are types, so that one left unused costs a call nothing.
//!
//! You need them only to name the type of a service, or to make your own requests [`Replay`].

mod errors;
mod fallback;
mod key;

use cb_core::Outcome;
pub use cb_core::driver::{Classify, EveryFailure, Timed, Untimed};
pub use errors::{CallErrors, Errors, Flattened};
pub use fallback::{Fallback, NoFallback, OnFailure, OnRejection};
pub use key::{Backpressure, Key, KeyWith, Readiness, Rekey, Unkeyed};

/// Classes results with a function.
#[derive(Clone, Copy, Debug)]
pub struct ClassifyWith<F>(pub(crate) F);

impl<T, E, F: Fn(&Result<T, E>) -> Outcome> Classify<T, E> for ClassifyWith<F> {
    #[inline]
    fn classify(&self, result: &Result<T, E>) -> Outcome {
        (self.0)(result)
    }
}

/// A request that may be safe to send again.
///
/// An HTTP request is, if its method is idempotent or it has an `Idempotency-Key`, and its body
/// can be copied.
#[diagnostic::on_unimplemented(
    message = "`retries` cannot send a `{Self}` again",
    note = "give an `http::Request` a body that is `Clone`, such as `Full<Bytes>`",
    note = "for a request type of your own, implement `cb_middleware::rules::Replay`"
)]
pub trait Replay: Sized {
    /// A copy for the next attempt, or `None` if this request must be sent only once.
    fn replay(&self) -> Option<Self>;
}
