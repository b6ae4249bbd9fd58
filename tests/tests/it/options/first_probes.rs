use std::iter;

use cb_core::{Outcome, Permit};
use cb_tests::{Way, millis, secs, ways};
use tokio::time::{Instant, advance};

/// Takes every free probe slot.
fn probes(way: &Way) -> Vec<Permit> {
    iter::from_fn(|| way.breaker.try_acquire().ok()).take(100).collect()
}

fn end(probes: impl IntoIterator<Item = Permit>, outcome: Outcome) {
    probes.into_iter().for_each(|probe| probe.record(outcome));
}

async fn trip_and_wait(way: &Way) {
    assert_eq!(way.run("F").await, "F");
    advance(secs(1)).await;
}

#[test]
fn the_others_follow_the_first_success() {
    ways!([
        threshold = 1,
        cooldown = secs(1),
        probes = 9,
        first_probes = 2,
        success_threshold = 20
    ])
    .check(async |way| {
        trip_and_wait(&way).await;
        let mut first = probes(&way);
        assert_eq!((first.len(), &*way.run("S").await), (2, "o"));
        end(first.pop(), Outcome::Ignore);
        let replacement = probes(&way);
        assert_eq!(replacement.len(), 1);
        end(replacement, Outcome::Success);
        assert_eq!(probes(&way).len(), 8);
    });
}

#[test]
fn the_others_follow_a_probe_that_outlasts_every_failure_of_this_outage() {
    ways!([threshold = 1, cooldown = secs(1), probes = 9, first_probes = 1]).check(async |way| {
        trip_and_wait(&way).await;
        for took in [100, 20] {
            let failing = probes(&way);
            advance(millis(took)).await;
            end(failing, Outcome::Failure);
            advance(secs(1)).await;
        }
        let first = probes(&way);
        advance(millis(200)).await;
        assert_eq!(way.run("S").await, "o");
        advance(millis(1)).await;
        let others = probes(&way);
        assert_eq!((first.len(), others.len()), (1, 8));
        end(first.into_iter().chain(others), Outcome::Success);

        trip_and_wait(&way).await;
        let _first = probes(&way);
        advance(millis(900)).await;
        assert_eq!(way.run("S").await, "o", "the last outage says nothing about this one");
    });
}

#[test]
fn a_hung_probe_holds_the_next_back_for_one_cooldown() {
    ways!([threshold = 1, cooldown = secs(1), probes = 3, first_probes = 1]).check(async |way| {
        trip_and_wait(&way).await;
        let mut hung = Vec::new();
        for in_flight in [1, 2, 3, 3] {
            hung.extend(probes(&way));
            assert_eq!(hung.len(), in_flight);
            advance(secs(1)).await;
        }
    });
}

#[test]
fn before_a_ramp_each_success_adds_only_as_many_again() {
    ways!([
        threshold = 1,
        cooldown = secs(1),
        probes = 9,
        first_probes = 1,
        success_threshold = 99,
        ramp_up = secs(9)
    ])
    .check(async |way| {
        trip_and_wait(&way).await;
        for in_flight in [1, 2, 4, 8, 9] {
            let round = probes(&way);
            assert_eq!(round.len(), in_flight);
            end(round, Outcome::Success);
        }
    });
}

#[test]
fn a_call_that_is_held_back_is_told_when_more_may_go() {
    ways!([threshold = 1, cooldown = secs(1), probes = 9, first_probes = 1]).check(async |way| {
        trip_and_wait(&way).await;
        let failing = probes(&way);
        advance(millis(10)).await;
        assert_eq!(way.breaker.retry_after(), Some(millis(990)));
        end(failing, Outcome::Failure);
        advance(secs(1)).await;

        let (_first, started) = (probes(&way), Instant::now());
        way.breaker.ready().await;
        assert_eq!(started.elapsed(), millis(21));
    });
}
