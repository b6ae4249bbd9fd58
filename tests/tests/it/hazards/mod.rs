//! What goes wrong around breakers, and must not here.

mod allocation;
mod cancellation;
mod credentials;
mod endings;
mod fleet;
mod fleet_rules;
mod huge_durations;
mod key_floods;
mod last_retry;
mod late_answers;
mod late_results;
mod listeners;
mod nesting;
mod passed_on;
mod probes;
mod queueing;
mod ready;
mod rejected_retries;
mod sandbox;
mod threads;
mod wakers;
