//! Waiting for a refusal to pass: for the rate limit, a bulkhead place or the fleet's lease.

use std::sync::PoisonError;
use std::time::Duration;

use super::{Admitted, LEASE_WAIT, Refusal, Request, decide, is_in_shadow, take_ticket};
use crate::breaker::{CircuitRefusal, Core};
use crate::circuit::{State, Time};
use crate::timer::{Timer, either};

/// Whether waiting could get past `refusal`.
#[inline]
pub(crate) fn may_queue(core: &Core, refusal: Refusal) -> bool {
    match refusal {
        Refusal::Circuit(refusal) => refusal == CircuitRefusal::AwaitingLease,
        Refusal::RateLimit(wait) => wait <= core.limits.max_wait(),
        Refusal::Bulkhead => !core.limits.max_wait().is_zero(),
    }
}

/// Waits for `refusal` to pass, within `max_wait` and the time that is `remaining` to the deadline.
/// Dropping the future leaves the queue.
pub(crate) async fn queue(
    core: &Core,
    request: Request,
    refusal: Refusal,
    remaining: Duration,
    timer: &Timer,
) -> Result<Admitted, Refusal> {
    if is_in_shadow(core) {
        return pretend(core, request, refusal);
    }
    // A queue is not the function's own choice, so it may not panic where there is no timer.
    if !timer.is_available() {
        return Err(refusal);
    }
    let mut decision = Err(refusal);
    if !matches!(refusal, Refusal::Circuit(_)) {
        decision = pass_limits(core, request, refusal, remaining, timer).await;
    }
    if let Err(Refusal::Circuit(CircuitRefusal::AwaitingLease)) = decision {
        timer.within(LEASE_WAIT.min(remaining), core.lease_answered()).await;
        decision = decide(core, request);
    }
    decision
}

async fn pass_limits(
    core: &Core,
    request: Request,
    refusal: Refusal,
    remaining: Duration,
    timer: &Timer,
) -> Result<Admitted, Refusal> {
    let (limits, joined) = (&core.limits, core.clock.now());
    // The place comes first, so that the attempt starts at the very time that the rate limit logs.
    let mut turn = None;
    let wait_for_turn = async {
        let place = match limits.bulkhead().filter(|_| request.needs_place) {
            Some(bulkhead) => Some(bulkhead.enqueue().await),
            None => None,
        };
        let start = match limits.rate() {
            Some(rate) => Some(rate.start(&core.clock, timer).await),
            None => None,
        };
        turn = Some((start, place));
    };
    let trip = core.until(|core| core.state() == State::Open);
    timer.within(limits.max_wait().min(remaining), either(wait_for_turn, trip)).await;

    // With less time left than calls take here, the attempt would only waste its place. One that has
    // lost hardly any time starts all the same, as it would have with no queue.
    let left = remaining.saturating_sub(core.clock.now().since(joined));
    let is_worth_starting = || left > time_needed(core).min(remaining / 10 * 9);
    if let Some((start, place)) = turn.filter(|_| is_worth_starting()) {
        return take_ticket(core, request.kind, start, place);
    }
    let by_circuit = core.refusal().map(|wait| Refusal::Circuit(CircuitRefusal::Open(wait)));
    Err(by_circuit
        .or_else(|| limits.rate_wait(&core.clock).map(Refusal::RateLimit))
        .unwrap_or(refusal))
}

/// The time that the queue last left of a deadline, if that turned out to be too short.
#[derive(Debug, Default)]
pub(super) struct TooShort {
    time: Duration,
    forget_at: Time,
}

/// A dependency that has slowed down would otherwise never get the time to show what it needs now.
pub(crate) fn note_too_short(core: &Core, time: Duration) {
    // So at most 1% of a place's time goes on attempts that are given too little.
    let forget_at = core.clock.now() + time.saturating_mul(100);
    let too_short = core.limits.too_short.get_or_init(Box::default);
    *too_short.lock().unwrap_or_else(PoisonError::into_inner) = TooShort { time, forget_at };
}

/// An attempt has succeeded in `time`. If that was thought too short, it no longer is.
pub(crate) fn note_enough(core: &Core, time: Duration) {
    let Some(too_short) = core.limits.too_short.get() else { return };
    let mut too_short = too_short.lock().unwrap_or_else(PoisonError::into_inner);
    if time < too_short.time {
        *too_short = TooShort::default();
    }
}

/// The least time in which an attempt is likely to finish.
fn time_needed(core: &Core) -> Duration {
    let too_short = core.limits.too_short.get().and_then(|too_short| {
        let too_short = too_short.lock().unwrap_or_else(PoisonError::into_inner);
        (core.clock.now() < too_short.forget_at).then(|| too_short.time.saturating_mul(3) / 2)
    });
    too_short.max(core.high_latency()).unwrap_or_default()
}

/// Under `shadow` no call waits. One that would have had its turn in time starts at once.
fn pretend(core: &Core, request: Request, refusal: Refusal) -> Result<Admitted, Refusal> {
    let limits = &core.limits;
    match (refusal, limits.rate(), limits.bulkhead()) {
        (Refusal::RateLimit(wait), Some(rate), _) => {
            let admitted = take_ticket(core, request.kind, None, None)?;
            rate.pretend_start(core.clock.now(), wait);
            Ok(admitted)
        }
        (Refusal::Bulkhead, _, Some(bulkhead)) => {
            // Each round of calls ahead of this one takes about as long as a call does.
            let wait =
                core.high_latency().unwrap_or_default().saturating_mul(bulkhead.rounds_ahead());
            if wait > limits.max_wait() {
                return Err(refusal);
            }
            take_ticket(core, request.kind, None, Some(bulkhead.enter_anyway()))
        }
        _ => Err(refusal),
    }
}
