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

#[doc(hidden)]
pub mod __private;
mod admission;
mod breaker;
pub mod call;
mod circuit;
mod config;
mod contain;
mod error;
pub mod fleet;
mod keys;
mod log;
#[cfg(any(feature = "metrics", feature = "opentelemetry", feature = "prometheus"))]
mod metrics;
mod policy;
mod registry;
#[cfg(feature = "test-util")]
pub mod testing;
mod timer;

pub use breaker::{Breaker, Condition, KeyCounts, Latencies, Snapshot, Subscription, Transition};
pub use call::{Permit, ProtectedStream};
#[doc = include_str!("attribute/overview.md")]
#[doc = include_str!("attribute/circuit.md")]
#[doc = include_str!("attribute/calls.md")]
pub use cb_macros::circuit_breaker;
pub use circuit::{Mode, Outcome, Reason, State, Transitions};
pub use config::overrides::{Origin, Overrides};
pub use config::{
    ConfigError, Hedge, Percentage, Place, RetryCounts, Setting, Settings, Value, Window,
};
pub use error::{BreakerError, CallError, ErrorKind};
pub use fleet::{FleetError, Sharing};
#[cfg(any(feature = "metrics", feature = "opentelemetry", feature = "prometheus"))]
pub use metrics::Metrics;
pub use policy::{AnyValue, Classifies, FallbackOn, Policy, PolicyBuilder};
pub use registry::{
    Builder, Description, Function, InForce, KeyOverrides, ModeOverride, RefusedOverrides,
    Registry, Source, registry,
};
