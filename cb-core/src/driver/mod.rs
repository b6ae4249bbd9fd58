//! The top layer: one call's way through a breaker, step by step.
//!
//! The attribute, [`Breaker::call`](crate::Breaker::call), [`Policy`] and the
//! middleware all drive the same [`Call`]. Use it yourself only to build such a way in:
//!
//! ```
//! use cb_core::driver::{Attempt, Call};
//! use cb_core::{Breaker, CallError};
//!
//! fn parse(breaker: &Breaker, text: &str) -> Result<u8, CallError<std::num::ParseIntError>> {
//!     let mut call = Call::new(breaker);
//!     call.admit_blocking().map_err(CallError::Breaker)?;
//!     let attempt = Attempt::new(call.run(|| text.parse()));
//!     call.settle(attempt).into_result()
//! }
//!
//! assert_eq!(parse(&Breaker::builder("parser").build()?, "7"), Ok(7));
//! # Ok::<(), cb_core::ConfigError>(())
//! ```
//!
//! An `async fn` admits and runs by [`Steps`].

mod admit;
mod attempt;
mod body;
mod call;
mod direct;
mod held;
mod limits;
mod permit;
mod policy;
mod retry;
mod steps;
mod timer;
mod turn;

pub use admit::Start;
pub use attempt::Attempt;
pub use call::Call;
#[cfg(feature = "tokio")]
pub use limits::{Alarm, Timed};
pub use limits::{Limits, Untimed};
pub use permit::Permit;
pub use policy::{
    Attempts, Classify, ClassifyWith, EveryFailure, FallbackOn, IsFailure, Policy, PolicyBuilder,
    RetryIf, RetryWhen, Retrying,
};
pub use retry::{Keep, Once, Retries, Retry};
pub use steps::{Admit, Steps, Watch};
pub use turn::Turn;

pub use crate::settings::Plan;
