//! The requests that can be sent again.

/// A request that may be safe to send again.
///
/// An HTTP request is, if its method is idempotent or it has an `Idempotency-Key`, and its body
/// can be copied.
#[diagnostic::on_unimplemented(
    message = "`retries` and `hedge` cannot send a `{Self}` again",
    note = "give an `http::Request` a body that is `Clone`, such as `Full<Bytes>`",
    note = "for a request type of your own, implement `cb_middleware::rules::Replay`"
)]
pub trait Replay: Sized {
    /// A copy for the next attempt, or `None` if this request must be sent only once.
    fn replay(&self) -> Option<Self>;

    /// Whether the server will know a copy for the same request, and answer it with 409 for as long
    /// as it is working on the first.
    fn has_idempotency_key(&self) -> bool {
        false
    }
}
