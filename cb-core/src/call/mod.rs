//! The top layer: the engine that takes a call through a breaker.
//!
//! A [`Call`] decides each [`Step`], and does nothing itself. The attribute, [`Policy`](crate::Policy)
//! and the middleware carry the steps out. Use this module only to build such a way in:
//!
//! ```
//! use cb_core::call::{Call, Ended, Plan};
//! use cb_core::{Breaker, CallError};
//!
//! fn parse(breaker: &Breaker, text: &str) -> Result<u8, CallError<std::num::ParseIntError>> {
//!     let mut call = Call::new(breaker, &Plan::NONE);
//!     call.next_step().block(call.attempt()).map_err(CallError::Breaker)?;
//!     let ended = Ended::new(call.attempt().run(|| text.parse()));
//!     call.result(ended)
//! }
//!
//! assert_eq!(parse(&Breaker::builder("parser").build()?, "7"), Ok(7));
//! # Ok::<(), cb_core::ConfigError>(())
//! ```
//!
//! An async way in implements [`Source`], and [`Run`] does the rest.

mod admit;
mod attempt;
mod direct;
mod ended;
mod engine;
mod permit;
mod race;
mod retry;
mod run;
mod step;
mod stream;
mod time_limit;
mod transfer;
mod wait;
mod watch;

pub use attempt::Attempt;
pub use ended::Ended;
pub use engine::{Call, Settled};
pub use permit::Permit;
pub(crate) use race::Race;
pub use run::{Run, Source};
pub use step::{Admit, Step};
pub use stream::ProtectedStream;
pub use stream::{EveryError, StreamErrors};
pub use time_limit::{TimeLimited, Timed};
pub use transfer::Transfer;
pub use wait::Wait;
pub use watch::Watch;

pub use crate::config::Plan;
pub use crate::error::Refused;
