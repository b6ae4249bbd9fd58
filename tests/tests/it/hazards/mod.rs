//! What goes wrong around breakers, and must not here.

mod allocation;
mod cancellation;
mod credentials;
mod endings;
mod fleet;
mod huge_durations;
mod last_retry;
mod late_results;
mod listeners;
mod nesting;
mod probes;
mod ready;
mod rejected_retries;
mod sandbox;
mod threads;
mod wakers;
