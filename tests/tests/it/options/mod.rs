//! Each option, through the attribute, `Policy` and `Breaker`.

mod bulkhead;
mod classify;
mod cooldown;
mod failure_rate;
mod fallback;
mod first_probes;
mod hedge;
mod keys;
mod limits;
mod modes;
mod name;
mod policy;
mod probation;
mod probes;
mod ramp_up;
mod rate_limit;
mod retries;
mod retry_budget;
mod shadow;
mod slow_call;
mod streams;
mod threshold;
mod timeout;
