//! Circuit breakers for traffic that goes through a tower stack, a reqwest client or a tonic
//! channel. They are [`cb_core`]'s breakers, with its registry and metrics.
//!
//! ```
//! # #[cfg(all(feature = "http", feature = "tower"))] {
//! use std::time::Duration;
//! use cb_core::Breaker;
//! use cb_middleware::BreakerLayer;
//!
//! let reports = Breaker::builder("reports").register()?;
//! let layer = BreakerLayer::http(reports).timeout(Duration::from_secs(2)).error_responses();
//!
//! let app: axum::Router =
//!     axum::Router::new().route("/", axum::routing::get("report")).route_layer(layer.build()?);
//! # }
//! # Ok::<(), cb_core::ConfigError>(())
//! ```
//!
//! | Feature | Gives |
//! |---|---|
//! | `tower` (default) | `BreakerLayer`, for any service |
//! | `http` (default) | The `http` module, which classes responses, and `BreakerLayer::http` |
//! | `hyper` | Classes the errors of hyper and of hyper-util's client |
//! | `reqwest` | `BreakerMiddleware`, and classes reqwest's responses and errors |
//! | `tonic` | The `grpc` module and `BreakerLayer::grpc` |

#[cfg(any(feature = "reqwest", feature = "tower"))]
mod builder;
#[cfg(any(feature = "http", feature = "tower"))]
mod causes;
#[cfg(feature = "tonic")]
pub mod grpc;
#[cfg(feature = "http")]
pub mod http;
#[cfg(any(feature = "reqwest", feature = "tower"))]
mod judge;
#[cfg(feature = "tower")]
pub mod layer;
#[cfg(feature = "reqwest")]
mod middleware;
#[cfg(any(feature = "reqwest", feature = "tower"))]
mod requests;
pub mod rules;

#[cfg(any(feature = "reqwest", feature = "tower"))]
pub use builder::Builder;
#[cfg(feature = "tower")]
pub use layer::{BreakerLayer, BreakerService};
#[cfg(feature = "reqwest")]
pub use middleware::{BreakerMiddleware, Reqwest, breaker_error};
