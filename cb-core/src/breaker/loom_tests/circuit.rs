use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::{explore, race};
use crate::Outcome::{self, Failure, Success};
use crate::{Breaker, Builder, State};

const INSTANT: Duration = Duration::from_nanos(1);
const HOUR: Duration = Duration::from_secs(3600);

fn let_an_instant_pass() {
    let started = Instant::now();
    while started.elapsed() < Duration::from_micros(2) {}
}

fn builder() -> Builder {
    Breaker::builder("loom").threshold(1).cooldown(HOUR)
}

/// Whether the call was admitted.
fn call(breaker: &Breaker, outcome: Outcome) -> bool {
    breaker.try_acquire().map(|permit| permit.record(outcome)).is_ok()
}

/// A breaker whose cooldown is over, though nobody has looked yet.
fn cooled_down() -> Breaker {
    let breaker = builder().cooldown(INSTANT).build().unwrap();
    call(&breaker, Failure);
    let_an_instant_pass();
    breaker
}

/// [`race`], with a handle for each side.
fn race_on<A: Send + 'static, B>(
    breaker: &Breaker,
    other: impl FnOnce(&Breaker) -> A + Send + 'static,
    own: impl FnOnce(&Breaker) -> B,
) -> (A, B) {
    let handle = breaker.clone();
    race(move || other(&handle), || own(breaker))
}

#[test]
fn one_probe_slot_admits_one_of_two() {
    explore(|| {
        let breaker = cooled_down();
        let (first, second) = race_on(&breaker, Breaker::try_acquire, Breaker::try_acquire);
        assert_ne!(first.is_ok(), second.is_ok());
        assert_eq!(breaker.snapshot().transitions.count(State::Open, State::HalfOpen), 1);
        first.or(second).unwrap().record(Success);
    });
}

#[test]
fn racing_failures_trip_once() {
    explore(|| {
        let breaker = builder().build().unwrap();
        let (first, second) = race_on(&breaker, |b| call(b, Failure), |b| call(b, Failure));
        let seen = breaker.snapshot();
        assert_eq!(
            (seen.state, seen.transitions.total(), seen.consecutive_failures),
            (State::Open, 1, 1)
        );
        assert_eq!((seen.calls, seen.failures), (2, u64::from(first) + u64::from(second)));
    });
}

#[test]
fn a_late_success_does_not_settle_a_probes_period() {
    explore(|| {
        let breaker = builder().cooldown(INSTANT).build().unwrap();
        let late = breaker.try_acquire().unwrap();
        call(&breaker, Failure);
        let_an_instant_pass();
        race_on(
            &breaker,
            |_| late.record(Success),
            |b| assert!(call(b, Outcome::RetryAfter(HOUR))),
        );
        let seen = breaker.snapshot();
        assert_eq!((seen.state, seen.successes), (State::Open, 1));
        assert_eq!(seen.transitions.count(State::HalfOpen, State::Closed), 0);
    });
}

#[test]
fn a_success_counted_across_a_reset_is_kept_but_enters_no_window() {
    explore(|| {
        let breaker = builder().failure_rate(50.0).min_calls(1).build().unwrap();
        call(&breaker, Success);
        let late = breaker.try_acquire().unwrap();
        race_on(&breaker, Breaker::reset, |_| late.record(Success));
        let seen = breaker.snapshot();
        assert_eq!((seen.successes, seen.failure_rate), (2, None));
    });
}

fn count_in_a_race(breaker: &Breaker) {
    let (succeeded, (before, after)) = race_on(
        breaker,
        |b| (0..3).map(|_| u64::from(call(b, Success))).sum::<u64>(),
        |b| {
            let before = b.snapshot().calls;
            call(b, Failure);
            (before, b.snapshot().calls)
        },
    );
    let seen = breaker.snapshot();
    assert_eq!((seen.successes, seen.failures, seen.rejected), (succeeded, 1, 3 - succeeded));
    assert!(before < after && after <= seen.calls);
}

#[test]
fn no_count_is_lost_or_goes_down() {
    explore(|| count_in_a_race(&builder().build().unwrap()));
}

#[test]
fn no_count_is_lost_or_goes_down_on_a_key() {
    explore(|| count_in_a_race(&builder().build().unwrap().keyed("key")));
}

#[test]
fn a_success_that_completes_min_calls_trips_the_rate_rule() {
    explore(|| {
        let breaker = Breaker::builder("loom").failure_rate(50.0).min_calls(4).build().unwrap();
        call(&breaker, Success);
        call(&breaker, Failure);
        race_on(&breaker, |b| call(b, Failure), |b| call(b, Success));
        assert!(!call(&breaker, Success));
    });
}

#[test]
fn a_slow_call_is_counted_once_whoever_notices() {
    explore(|| {
        let breaker = builder().slow_call(INSTANT).build().unwrap();
        let slow = breaker.try_acquire().unwrap();
        let_an_instant_pass();
        let (admitted, ()) = race_on(&breaker, |b| call(b, Success), |_| slow.record(Success));
        let seen = breaker.snapshot();
        assert_eq!((admitted, seen.slow, seen.failures, seen.calls), (false, 1, 1, 2));
    });
}

#[test]
fn listeners_hear_each_transition_once_and_in_order() {
    explore(|| {
        let breaker = builder().build().unwrap();
        let heard = Arc::new(Mutex::new(Vec::new()));
        let (sink, yield_point) = (Arc::clone(&heard), loom::sync::Mutex::new(()));
        let _subscription = breaker.subscribe(move |transition| {
            drop(yield_point.lock());
            sink.lock().unwrap().push(transition.to);
        });
        race_on(&breaker, Breaker::reset, |b| call(b, Failure));
        let heard = heard.lock().unwrap().clone();
        let transitions = usize::try_from(breaker.snapshot().transitions.total()).unwrap();
        assert_eq!(heard, [State::Open, State::Closed][..transitions]);
    });
}

#[test]
fn a_call_refused_by_the_circuit_gives_its_place_back() {
    explore(|| {
        let breaker = builder().cooldown(INSTANT).max_concurrent(2).build().unwrap();
        call(&breaker, Failure);
        let_an_instant_pass();
        race_on(&breaker, |b| call(b, Success), |b| call(b, Success));
        let seen = breaker.snapshot();
        assert_eq!((seen.state, seen.in_flight, seen.calls), (State::Closed, 0, 3));
    });
}

/// A breaker that opens by its own judgement, and whose next two calls are numbered without the lock.
fn under_load(breaker: Breaker) -> Breaker {
    (0..4).for_each(|_| assert!(call(&breaker, Success)));
    breaker
}

fn own_judgement() -> Breaker {
    Breaker::builder("loom").cooldown(HOUR).build().unwrap()
}

#[test]
fn a_reset_that_races_with_the_fifth_failure_leaves_it_closed() {
    explore(|| {
        let breaker = own_judgement();
        (0..4).for_each(|_| assert!(call(&breaker, Failure)));
        race_on(&breaker, Breaker::reset, |b| call(b, Failure));
        let seen = breaker.snapshot();
        assert_eq!((seen.state, seen.failures), (State::Closed, 5));
        assert_eq!(seen.transitions.total(), 2 * u64::from(seen.last_trip.is_some()));
    });
}

/// Untimed calls race with others that renew the numbers.
fn number_in_a_race(breaker: &Breaker) {
    let calls = |b: &Breaker| (0..2).for_each(|_| assert!(call(b, Success)));
    race_on(breaker, calls, calls);
    let (successes, counted) = (
        breaker.snapshot().successes,
        breaker.core().update(|locked, _| locked.circuit.started_and_ended()),
    );
    assert_eq!((successes, counted), (8, (8, 8)));
}

#[test]
fn every_untimed_call_starts_and_ends_once() {
    explore(|| number_in_a_race(&under_load(own_judgement())));
}

#[test]
fn every_untimed_call_starts_and_ends_once_on_a_key() {
    explore(|| number_in_a_race(&under_load(own_judgement().keyed("key"))));
}

#[test]
fn numbers_that_were_reserved_admit_nothing_once_it_is_open() {
    explore(|| {
        let breaker = under_load(builder().build().unwrap());
        race_on(&breaker, |b| call(b, Failure), |b| call(b, Success));
        assert!(!call(&breaker, Success));
    });
}
