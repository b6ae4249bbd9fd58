use cb_core::{Mode, State};
use cb_tests::{secs, totals, ways};
use tokio::time::advance;

#[test]
fn forced_open_rejects_and_never_probes() {
    ways!([]).check(async |way| {
        way.breaker.set_mode(Mode::ForcedOpen);
        advance(secs(86_400)).await;
        assert_eq!(way.run("S").await, "o");
        assert!(way.breaker.try_acquire().unwrap_err().retry_after().unwrap() > secs(0));
        way.breaker.set_mode(Mode::Auto);
        assert_eq!(way.run("S").await, "S");
    });
}

#[test]
fn forced_closed_counts_and_never_opens() {
    ways!([threshold = 1]).check(async |way| {
        way.run("F").await;
        way.breaker.set_mode(Mode::ForcedClosed);
        assert_eq!(way.run("FFFS").await, "FFFS");
        assert_eq!(totals(&way.breaker), [1, 4, 0, 0, 0]);
    });
}

#[test]
fn reset_closes_and_forgets_the_evidence_but_not_the_totals() {
    ways!([threshold = 2]).check(async |way| {
        way.run("SSFFS").await;
        way.breaker.reset();
        assert_eq!(totals(&way.breaker), [2, 2, 0, 0, 1]);
        assert_eq!(way.run("FFS").await, "FFo");
    });
}

#[test]
fn a_snapshot_dates_the_outage_across_failed_probes() {
    ways!([threshold = 1]).check(async |way| {
        assert_eq!(way.breaker.snapshot().last_state_change, None);
        way.run("F").await;
        let tripped = way.breaker.snapshot().last_state_change.unwrap();
        advance(secs(40)).await;
        way.run("F").await;
        let seen = way.breaker.snapshot();
        assert_eq!(
            (seen.unhealthy_since, seen.last_state_change),
            (Some(tripped), Some(tripped + secs(40)))
        );
        assert_eq!(seen.transitions.count(State::HalfOpen, State::Open), 1);
        advance(secs(30)).await;
        way.run("S").await;
        assert_eq!(way.breaker.snapshot().unhealthy_since, None);
    });
}

#[test]
fn transitions_are_counted_by_their_two_states() {
    let breaker = cb_core::Breaker::builder("modes.counted").build().unwrap();
    for mode in [Mode::ForcedOpen, Mode::Auto, Mode::ForcedOpen] {
        breaker.set_mode(mode);
    }
    let transitions = breaker.snapshot().transitions;
    assert_eq!(State::ALL.map(|to| transitions.count(State::Closed, to)), [0, 2, 0]);
    assert_eq!(transitions.count(State::Open, State::Closed), 1);
}
