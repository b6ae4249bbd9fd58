use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::channel;

use cb_core::testing::sandbox;
use cb_core::{Breaker, Mode, State, registry};
use cb_tests::{Heard, Script, logged, play, secs};

fn register() -> Breaker {
    Breaker::builder("heard").threshold(1).register().unwrap()
}

#[test]
fn each_transition_is_heard_once_in_order_with_its_reason() {
    let (sandbox, breaker) = (sandbox(), register());
    let heard = Heard::from(&breaker);
    for outcome in ["F", "F", "S"] {
        play(&breaker, outcome);
        sandbox.advance(secs(30));
    }
    breaker.set_mode(Mode::ForcedOpen);
    breaker.reset();
    breaker.reset();
    play(&breaker.keyed("eu"), "F");
    let expected = [
        "closed>open consecutive_failures",
        "open>half_open cooldown_elapsed",
        "half_open>open probe_failed",
        "open>half_open cooldown_elapsed",
        "half_open>closed probes_succeeded",
        "closed>open mode_changed",
        "open>closed reset",
        "eu closed>open consecutive_failures",
    ];
    assert_eq!(heard.lines(), expected);
}

#[test]
fn a_listener_may_read_and_steer_the_registry() {
    let (_sandbox, breaker) = (sandbox(), register());
    let _resets = registry().subscribe(|transition| {
        if registry().snapshots().iter().any(|seen| seen.state == State::Open) {
            Breaker::builder(&transition.name).register().unwrap().reset();
        }
    });
    let heard = Heard::from(&breaker);
    play(&breaker.keyed("eu"), "F");
    breaker.set_mode(Mode::ForcedOpen);
    let expected = [
        "eu closed>open consecutive_failures",
        "eu open>closed reset",
        "closed>open mode_changed",
        "open>closed reset",
        "eu closed>open mode_changed",
        "eu open>closed reset",
    ];
    let mut lines = heard.lines();
    lines[2..].sort_by_key(|line| line.starts_with("eu"));
    assert_eq!(lines, expected);
}

#[test]
fn a_panicking_listener_breaks_no_call_and_no_other_listener_even_during_a_panic() {
    let (_sandbox, breaker) = (sandbox(), register());
    let _panics = breaker.subscribe(|_| resume_unwind(Box::new(())));
    let (heard, script) = (Heard::from(&breaker), Script::new("FP"));
    assert!(!breaker.call(|| script.answer()).unwrap_err().is_rejection());
    breaker.reset();
    let panic = catch_unwind(AssertUnwindSafe(|| breaker.call(|| script.answer()))).unwrap_err();
    assert_eq!((panic.downcast_ref(), heard.lines().len()), (Some(&"scripted"), 3));
}

#[test]
fn a_dropped_subscription_hears_no_more() {
    let (_sandbox, breaker) = (sandbox(), register());
    let (sender, receiver) = channel();
    let subscription = registry().subscribe(move |transition| sender.send(transition.to).unwrap());
    play(&breaker, "F");
    drop(subscription);
    breaker.reset();
    assert_eq!(receiver.try_iter().collect::<Vec<_>>(), [State::Open]);
}

#[test]
fn a_trip_and_a_recovery_are_one_tracing_event_each() {
    let (_sandbox, breaker) = (sandbox(), register());
    let log = logged(|| {
        play(&breaker, "SF");
        breaker.try_acquire().unwrap_err();
        breaker.reset();
    });
    let expected = [
        r#"WARN cb_core: circuit changed state name="heard" from="closed" to="open" reason="consecutive_failures" evidence="a call failed""#,
        r#"INFO cb_core: circuit changed state name="heard" from="open" to="closed" reason="reset""#,
    ];
    assert_eq!(log, expected);
}
