//! The other libraries, set up as their docs advise.

use std::time::Duration;

use failsafe::{CircuitBreaker, Config, backoff, failure_policy};
use layered::{Execute, Service, Stack};
use recloser::Recloser;
use seatbelt::breaker::{Breaker, BreakerId};
use seatbelt::hedging::Hedging;
use seatbelt::retry::Retry;
use seatbelt::timeout::Timeout;
use seatbelt::{RecoveryInfo, ResilienceContext};
use tick::Clock;
use tower::Layer;
use tower_resilience_circuitbreaker::{CircuitBreakerError, CircuitBreakerLayer};

use super::{Answer, Error};

/// Long enough that no circuit recovers during a run.
pub const COOLDOWN: Duration = Duration::from_secs(3600);

/// The span of every time window.
pub const WINDOW: Duration = Duration::from_secs(10);

/// Opens at half of the last 100 calls.
#[must_use]
pub fn recloser() -> Recloser {
    Recloser::custom().error_rate(0.5).closed_len(100).open_wait(COOLDOWN).build()
}

/// Opens at five failures in a row.
#[must_use]
pub fn failsafe() -> impl CircuitBreaker + failsafe::futures::CircuitBreaker + Sync {
    Config::new()
        .failure_policy(failure_policy::consecutive_failures(5, backoff::constant(COOLDOWN)))
        .build()
}

/// Opens at half of the calls in a time window.
#[must_use]
pub fn failsafe_timed() -> impl CircuitBreaker + Sync {
    let policy = failure_policy::success_rate_over_time_window(
        0.5,
        100,
        WINDOW,
        backoff::constant(COOLDOWN),
    );
    Config::new().failure_policy(policy).build()
}

/// Seatbelt's two clocks, by the name to report. Needs a tokio runtime.
#[must_use]
pub fn seatbelt_clocks() -> [(&'static str, Clock); 2] {
    [
        ("seatbelt", Clock::new_tokio()),
        ("seatbelt, fast clock", Clock::new_tokio().with_fast_instant(true)),
    ]
}

fn recovery(answer: &Answer) -> RecoveryInfo {
    if answer.is_ok() { RecoveryInfo::never() } else { RecoveryInfo::retry() }
}

type BreakerLayer = seatbelt::breaker::BreakerLayer<
    u64,
    Answer,
    seatbelt::typestates::Set,
    seatbelt::typestates::Set,
>;

/// Opens at half of the calls in a time window.
#[must_use]
pub fn seatbelt_layer(clock: &Clock) -> BreakerLayer {
    Breaker::layer("breaker", &ResilienceContext::new(clock))
        .recovery_with(|answer: &Answer, _| recovery(answer))
        .rejected_input_error(|_, _| Error::Refused)
        .failure_threshold(0.5)
        .sampling_duration(WINDOW)
        .break_duration(COOLDOWN)
}

/// [`seatbelt_layer`] around `body`.
pub fn seatbelt<F: Future<Output = Answer> + Send + 'static>(
    clock: &Clock,
    body: impl Fn(u64) -> F + Send + Sync + 'static,
) -> impl Service<u64, Out = Answer> {
    (seatbelt_layer(clock), Execute::new(body)).into_service()
}

/// With one breaker for each of `keys` numbers.
pub fn seatbelt_keyed<F: Future<Output = Answer> + Send + 'static>(
    clock: &Clock,
    keys: u64,
    body: impl Fn(u64) -> F + Send + Sync + 'static,
) -> impl Service<u64, Out = Answer> {
    (
        seatbelt_layer(clock).breaker_id(move |number| BreakerId::from(number % keys)),
        Execute::new(body),
    )
        .into_service()
}

/// Retry, breaker and timeout around `body`.
pub fn seatbelt_chain<F: Future<Output = Answer> + Send + 'static>(
    clock: &Clock,
    body: impl Fn(u64) -> F + Send + Sync + 'static,
) -> impl Service<u64, Out = Answer> {
    let context = ResilienceContext::new(clock);
    let retry = Retry::layer("retry", &context)
        .clone_input()
        .recovery_with(|answer: &Answer, _| recovery(answer));
    let timeout = Timeout::layer("timeout", &context)
        .timeout(Duration::from_secs(1))
        .timeout_error(|_| Error::Refused);
    (retry.max_retry_attempts(2), seatbelt_layer(clock), timeout, Execute::new(body)).into_service()
}

/// Hedge and breaker around `body`.
pub fn seatbelt_hedge<F: Future<Output = Answer> + Send + 'static>(
    clock: &Clock,
    body: impl Fn(u64) -> F + Send + Sync + 'static,
) -> impl Service<u64, Out = Answer> {
    let hedge = Hedging::layer("hedge", &ResilienceContext::new(clock))
        .clone_input()
        .recovery_with(|answer: &Answer, _| recovery(answer))
        .hedging_delay(Duration::from_secs(1));
    (hedge, seatbelt_layer(clock), Execute::new(body)).into_service()
}

/// Opens at half of the last 100 calls, and counts those slower than `slow_call`.
///
/// # Panics
/// If the library refuses these settings.
pub fn tower_resilience<F: Future<Output = Answer> + Send + 'static>(
    slow_call: Option<Duration>,
    body: impl Fn(u64) -> F + Clone + Send + Sync + 'static,
) -> impl tower::Service<u64, Response = u64, Error = CircuitBreakerError<Error>> + Clone + Sync {
    let mut builder = CircuitBreakerLayer::builder()
        .failure_rate_threshold(0.5)
        .sliding_window_size(100)
        .wait_duration_in_open(COOLDOWN);
    if let Some(limit) = slow_call {
        builder = builder.slow_call_duration_threshold(limit).slow_call_rate_threshold(0.5);
    }
    builder.build().expect("valid settings").layer(tower::service_fn(body))
}

/// Makes one call through a tower service, readiness included.
///
/// # Errors
/// The service's.
#[inline]
pub fn through<S: tower::Service<u64>>(
    service: &mut S,
    number: u64,
) -> Result<S::Response, S::Error> {
    crate::drive(async { tower::ServiceExt::ready(service).await?.call(number).await })
}
