//! A dependency that can take part of the load gets that part.

use std::time::Duration;

use cb_core::{Outcome, Policy, State};
use cb_tests::{millis, secs};

use super::sim::{AT_ONCE, Answer, Call, Counts, Sim, dropped, fail, ok};

const LATENCY: Duration = millis(50);

/// A token bucket that holds a quarter of a second's calls.
fn quota(rate: f64) -> impl FnMut(Call) -> Answer {
    let mut full_at = 0.0_f64;
    move |call| {
        let now = call.at.as_secs_f64();
        let next = full_at.max(now) + 1.0 / rate;
        if next > now + 0.25 {
            return fail(AT_ONCE);
        }
        full_at = next;
        ok(LATENCY)
    }
}

/// It works through its calls in order, even those whose callers `give_up`.
fn queue(rate: f64, give_up: Answer) -> impl FnMut(Call) -> Answer {
    let mut free_at = Duration::ZERO;
    move |call| {
        free_at = free_at.max(call.at) + Duration::from_secs_f64(1.0 / rate);
        let takes = free_at.saturating_sub(call.at) + LATENCY;
        if takes > give_up.1 { give_up } else { ok(takes) }
    }
}

/// Offers 200 calls a second, and checks every second from the twentieth to the fiftieth against
/// the `capacity`. Returns the breaker, and the share of calls that were wasted.
fn settles(capacity: f64, mut dependency: impl FnMut(Call) -> Answer) -> (Sim, f64) {
    let mut sim = Sim::bare().warm(200.0, LATENCY);
    sim.traffic(200.0, 20.0, &mut dependency);
    let seconds: Vec<Counts> = (0..30).map(|_| sim.traffic(200.0, 1.0, &mut dependency)).collect();
    let sum = |part: fn(&Counts) -> u32| f64::from(seconds.iter().map(part).sum::<u32>());
    assert!(seconds.iter().all(|second| f64::from(second.served) > 0.5 * capacity), "{seconds:#?}");
    assert!(sum(|second| second.served) > 0.9 * 30.0 * capacity, "{seconds:#?}");
    assert!(sum(|second| second.half_open) > 0.95 * sum(|second| second.offered), "{seconds:#?}");
    assert!(sim.breaker.snapshot().throttled);
    (sim, sum(|second| second.wasted()) / sum(|second| second.offered))
}

#[test]
fn under_a_quota_it_settles_near_what_works_and_lets_go_when_that_is_lifted() {
    for capacity in [20.0, 60.0, 120.0] {
        let (mut sim, wasted) = settles(capacity, quota(capacity));
        assert!(wasted < 0.12, "{wasted} wasted at {capacity}");
        let share = sim.breaker.snapshot().admitted_share;
        assert!((0.5..3.0).contains(&(share * 200.0 / capacity)), "{share} admitted at {capacity}");

        sim.traffic(200.0, 4.0, |_| ok(LATENCY));
        assert_eq!(sim.traffic(200.0, 20.0, |_| ok(LATENCY)).refused, 0);
        assert_eq!(sim.breaker.state(), State::Closed);
    }
}

#[test]
fn a_quota_by_the_second_is_used_up_although_it_asks_for_a_seconds_wait() {
    let (mut second, mut used) = (0, 0);
    settles(120.0, |call| {
        used =
            if std::mem::replace(&mut second, call.at.as_secs()) == second { used + 1 } else { 1 };
        if used <= 120 { ok(LATENCY) } else { Answer(Some(Outcome::RetryAfter(secs(1))), AT_ONCE) }
    });
}

#[test]
fn a_server_that_sheds_load_is_kept_nearly_as_busy_as_with_no_breaker() {
    let shedding =
        |call: Call| if call.others_in_flight < 16 { ok(millis(200)) } else { fail(millis(0)) };
    let mut sim = Sim::bare().warm(200.0, millis(200));
    let counts = sim.traffic(200.0, 60.0, shedding);
    assert!(counts.served > 60 * 70 && counts.wasted() < counts.refused, "{counts:?}");
}

#[test]
fn a_queue_is_kept_short_whether_callers_time_out_or_leave() {
    for give_up in [fail(secs(2)), dropped(millis(400))] {
        let (_, wasted) = settles(100.0, queue(100.0, give_up));
        assert!(wasted < 0.02, "{wasted} wasted");
    }
}

#[test]
fn a_cache_that_warms_only_by_serving_is_nursed_back() {
    let mut sim = Sim::bare().warm(200.0, LATENCY);
    sim.traffic(200.0, 5.0, |_| fail(AT_ONCE));
    // With too many calls at a time, it serves none.
    let mut room = 2.0;
    let mut cold = |call: Call| {
        if f64::from(u32::try_from(call.others_in_flight).unwrap()) >= room {
            return fail(millis(500));
        }
        room += 0.02;
        ok(LATENCY)
    };
    sim.traffic(200.0, 60.0, &mut cold);
    let warm = sim.traffic(200.0, 10.0, &mut cold);
    assert_eq!(warm.served, warm.offered);
}

#[test]
fn retries_go_on_while_it_is_throttled() {
    let (mut sim, _) = settles(60.0, quota(60.0));
    sim.wait(secs(1));
    let policy = Policy::builder(sim.breaker.clone()).retries(1).backoff(secs(0)).build().unwrap();
    let mut answers = [Err(()), Ok(())].into_iter();
    assert_eq!(policy.call(|| answers.next().unwrap()).ok(), Some(()));
    assert_eq!(sim.breaker.state(), State::HalfOpen);
}
