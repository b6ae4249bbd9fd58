use cb_core::{Reason, State};
use cb_tests::{HALF, totals, ways};

#[test]
fn five_failures_in_a_row_open_by_default() {
    ways!([]).check(async |way| {
        assert_eq!(way.run("SFFFFF").await, "SFFFFF");
        assert_eq!(way.attempts("S").await, ('o', 0));
        assert_eq!(totals(&way.breaker), [1, 5, 0, 0, 1]);
    });
}

#[test]
fn a_success_ends_the_streak() {
    ways!([threshold = 3]).check(async |way| {
        way.run("FFSSSFF").await;
        let before = way.breaker.snapshot();
        assert_eq!((before.state, before.consecutive_failures), (State::Closed, 2));
        assert_eq!(way.run("FS").await, "Fo");
        assert_eq!(way.breaker.snapshot().last_trip, Some(Reason::ConsecutiveFailures));
    });
}

#[test]
fn a_rate_alone_turns_the_streak_rule_off() {
    ways!([failure_rate = HALF])
        .check(async |way| assert_eq!(way.run("FFFFFFFFFFF").await, "FFFFFFFFFFo"));
}

#[test]
fn with_both_rules_either_opens() {
    ways!([threshold = 3, failure_rate = HALF, min_calls = 6]).check(async |way| {
        assert_eq!(way.run("FFFS").await, "FFFo");
        way.breaker.reset();
        assert_eq!(way.run("SFSFSFS").await, "SFSFSFo");
    });
}
