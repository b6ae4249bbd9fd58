//! What a breaker with no options promises, on a simulated clock.

mod dropped;
mod healthy;
mod opening;
mod overload;
mod recovery;
mod reporting;
mod sim;
mod slowdown;
