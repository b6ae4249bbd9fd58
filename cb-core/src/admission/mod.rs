//! Whether an attempt may start: the circuit, then the rate limit, then the bulkhead.
//!
//! [`decide`] answers at once and counts nothing. A refused attempt may [`queue`], and if that does
//! not help, [`reject`] makes the refusal a rejection, unless `shadow` can [`overrule`] it.

pub(crate) mod budget;
pub(crate) mod bulkhead;
mod limits;
pub(crate) mod nesting;
mod queue;
mod rate;

use std::time::Duration;

pub(crate) use limits::Limits;
pub(crate) use queue::{may_queue, note_enough, note_too_short, queue};

use crate::breaker::{AttemptKind, CircuitRefusal, Core, CoreRef, Counter, Ticket};
use crate::circuit::Mode;
use crate::error::{BreakerError, ErrorKind};

/// The least that a call turned away by a full bulkhead is told to wait.
const SATURATED_HINT: Duration = Duration::from_millis(100);

/// How long a would-be probe waits for its fleet's lease.
const LEASE_WAIT: Duration = Duration::from_millis(50);

/// What an attempt asks for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Request {
    pub(crate) kind: AttemptKind,
    /// False if it shares the bulkhead place of a call that it is nested in.
    pub(crate) needs_place: bool,
}

/// What an admitted attempt holds, and must give back.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Admitted {
    /// `None` if it runs only because of `shadow`, and so is no evidence.
    pub(crate) ticket: Option<Ticket>,
    pub(crate) has_place: bool,
}

/// Why an attempt may not start now. Each duration is how long to wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Refusal {
    Circuit(CircuitRefusal),
    RateLimit(Duration),
    Bulkhead,
}

#[inline]
pub(crate) fn decide(core: &Core, request: Request) -> Result<Admitted, Refusal> {
    if core.limits.are_set() {
        return decide_with_limits(core, request);
    }
    let ticket = core.admit(request.kind).map_err(Refusal::Circuit)?;
    Ok(Admitted { ticket: Some(ticket), has_place: false })
}

/// The circuit is looked at first, as its refusal is the better reason. Its ticket is taken last,
/// so that a probe slot goes only to an attempt that really starts.
fn decide_with_limits(core: &Core, request: Request) -> Result<Admitted, Refusal> {
    if request.kind != AttemptKind::Nested
        && let Some(retry_after) = core.refusal()
    {
        return Err(Refusal::Circuit(CircuitRefusal::Open(retry_after)));
    }
    let start = core.limits.rate().map(|rate| rate.try_start(&core.clock));
    let start = start.transpose().map_err(Refusal::RateLimit)?;
    let bulkhead = core.limits.bulkhead().filter(|_| request.needs_place);
    let place =
        bulkhead.map(|bulkhead| bulkhead.try_enter().ok_or(Refusal::Bulkhead)).transpose()?;
    take_ticket(core, request.kind, start, place)
}

/// Asks the circuit, for an attempt that has passed the limits. A refusal gives both back.
fn take_ticket(
    core: &Core,
    kind: AttemptKind,
    start: Option<rate::Start<'_>>,
    place: Option<bulkhead::Place<'_>>,
) -> Result<Admitted, Refusal> {
    let ticket = core.admit(kind).map_err(Refusal::Circuit)?;
    let admitted = Admitted { ticket: Some(ticket), has_place: place.is_some() };
    std::mem::forget((start, place));
    Ok(admitted)
}

/// Lets an attempt run although its refusal is final, if the breaker is in shadow.
#[inline]
pub(crate) fn overrule(core: &Core) -> Option<Admitted> {
    is_in_shadow(core).then(|| {
        core.count(Counter::WouldReject);
        Admitted { ticket: None, has_place: false }
    })
}

/// The commonest rejection, in one step: nothing comes before an open circuit, and nothing queues for it.
#[inline]
pub(crate) fn reject_if_open(core: &CoreRef<'_>) -> Option<BreakerError> {
    let wait = core.time_left_open().filter(|_| !core.limits.is_shadow())?;
    core.count(Counter::RejectedOpen);
    Some(BreakerError::new(core, ErrorKind::Open, Some(wait)))
}

/// Counts a refusal that is final, and makes its error.
#[inline]
pub(crate) fn reject(core: &CoreRef<'_>, refusal: Refusal) -> BreakerError {
    core.count(match refusal {
        Refusal::Circuit(_) => Counter::RejectedOpen,
        Refusal::RateLimit(_) => Counter::RejectedRateLimited,
        Refusal::Bulkhead => Counter::RejectedSaturated,
    });
    let (kind, retry_after) = match refusal {
        Refusal::Circuit(CircuitRefusal::Open(wait)) => (ErrorKind::Open, wait),
        Refusal::Circuit(CircuitRefusal::AwaitingLease) => (ErrorKind::Open, LEASE_WAIT),
        Refusal::RateLimit(wait) => (ErrorKind::RateLimited, wait),
        Refusal::Bulkhead => (ErrorKind::Saturated, core.limits.max_wait().max(SATURATED_HINT)),
    };
    BreakerError::new(core, kind, Some(retry_after))
}

/// Whether every call runs, whatever is decided. An operator's `ForcedOpen` outranks `shadow`.
#[inline]
pub(crate) fn is_in_shadow(core: &Core) -> bool {
    core.limits.is_shadow() && core.mode() != Mode::ForcedOpen
}

/// How long a call would be told to wait by the circuit. Takes and counts nothing.
#[inline]
pub(crate) fn enforced_refusal(core: &Core) -> Option<Duration> {
    core.refusal().filter(|_| !is_in_shadow(core))
}
