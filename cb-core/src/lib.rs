//! A circuit breaker as one attribute: it stops a failing dependency from taking a service down.
//!
//! ```
//! use cb_core::{State, circuit_breaker, registry};
//! # struct Order; struct Receipt; type PayError = std::io::Error;
//! # mod provider { pub async fn charge(_: crate::Order) -> std::io::Result<crate::Receipt> { Ok(crate::Receipt) } }
//! # mod outbox { pub fn push(_: crate::Order) -> std::io::Result<crate::Receipt> { Ok(crate::Receipt) } }
//!
//! #[circuit_breaker(name = "payments", threshold = 5, cooldown = "30s", fallback = queue_payment)]
//! async fn charge(order: Order) -> Result<Receipt, PayError> {
//!     provider::charge(order).await
//! }
//!
//! fn queue_payment(order: Order) -> Result<Receipt, PayError> {
//!     outbox::push(order)
//! }
//!
//! # fn main() {
//! let payments = registry().get("payments").unwrap();
//! assert_eq!(payments.state(), State::Closed);
//! println!("{} rejected", payments.snapshot().rejected);
//! # }
//! ```
//!
//! - [`circuit_breaker`] has an example of every option.
//! - [`Breaker`], [`Permit`] and [`Policy`] do the same without the attribute.
//! - [`registry()`] finds breakers by name, for [`Snapshot`]s, [`Mode`]s and listeners.

#![cfg_attr(
    not(debug_assertions),
    expect(
        clippy::inline_always,
        reason = "a call's state stays in registers only if every one of its steps is inlined; \
                  a debug build would gain nothing, and take twice as long"
    )
)]

mod aside;
mod breaker;
mod circuit;
pub mod driver;
mod error;
#[doc(hidden)]
pub mod expansion;
#[cfg(any(feature = "metrics", feature = "prometheus"))]
mod metrics;
mod name;
mod overrides;
mod registry;
mod settings;
#[cfg(feature = "test-util")]
pub mod testing;

pub use breaker::fleet::{FleetError, Sharing};
pub use breaker::{Breaker, Snapshot, Subscription, Transition, fleet};
#[doc = include_str!("attribute/overview.md")]
#[doc = include_str!("attribute/circuit.md")]
#[doc = include_str!("attribute/calls.md")]
pub use cb_macros::circuit_breaker;
pub use circuit::{Mode, Outcome, Reason, State, Transitions};
pub use driver::{FallbackOn, Permit, Policy, PolicyBuilder};
pub use error::{BreakerError, CallError, ErrorKind};
#[cfg(any(feature = "metrics", feature = "prometheus"))]
pub use metrics::Metrics;
pub use overrides::{Origin, Overrides};
pub use registry::{Builder, Description, Function, InForce, Registry, Source, registry};
pub use settings::{ConfigError, Place, RetryCounts, Setting, Settings, Value, Window};
