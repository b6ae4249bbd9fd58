//! Each option, through the attribute, `Policy` and `Breaker`.

mod bulkhead;
mod classify;
mod cooldown;
mod failure_rate;
mod fallback;
mod first_probes;
mod keys;
mod limits;
mod modes;
mod name;
mod probation;
mod probes;
mod ramp_up;
mod retries;
mod slow_call;
mod threshold;
mod timeout;
