//! Changes of settings in mid-flight, the fleet's orders, and the shortcut that keeps calls off the
//! lock. The rules themselves are checked against a reference model, in the integration tests.

use std::sync::Arc;
use std::time::Duration;

use super::machine::Phase;
use super::{Circuit, Mode, Outcome, Shortcut, SlowCalls, State, Ticket, Time, Timeliness};
use crate::config::{Settings, Window};

const START: Time = Time(0);

fn stated() -> Settings {
    Settings { auto_opening: false, auto_recovery: false, ..Settings::default() }
}

fn rate(percent: f64, window: u32) -> Arc<Settings> {
    let window = Window::Calls(window);
    Arc::new(Settings {
        threshold: None,
        failure_rate: Some(percent),
        window,
        min_calls: 2,
        ..stated()
    })
}

fn play(circuit: &mut Circuit, outcomes: &[Outcome]) {
    for &outcome in outcomes {
        let call = circuit.admit(1, START).unwrap();
        circuit.record(call, outcome, &START);
    }
}

#[test]
fn a_new_rate_judges_the_window_that_is_there() {
    let mut circuit = Circuit::new(rate(90.0, 10), 0, &START);
    play(&mut circuit, &[Outcome::Success, Outcome::Failure]);
    circuit.configure(rate(30.0, 10), &START);
    play(&mut circuit, &[Outcome::Success]);
    assert_eq!(circuit.state(), State::Open);
}

#[test]
fn a_window_of_another_size_starts_empty_and_keeps_the_streak() {
    let mut circuit = Circuit::new(rate(90.0, 10), 0, &START);
    play(&mut circuit, &[Outcome::Success, Outcome::Failure]);
    circuit.configure(rate(90.0, 20), &START);
    assert_eq!((circuit.failure_rate(), circuit.streak()), (None, 1));
}

#[test]
fn turning_ramp_up_off_ends_the_one_under_way() {
    let ramp_up = Some(Duration::from_secs(3600));
    let settings = Settings { threshold: Some(1), ramp_up, ..stated() };
    let mut circuit = Circuit::new(Arc::new(settings), 0, &START);
    play(&mut circuit, &[Outcome::Failure]);
    let later = START + Duration::from_secs(30);
    circuit.advance(&later);
    let probe = circuit.admit(1, later).unwrap();
    circuit.record(probe, Outcome::Success, &later);
    assert!((0..20).any(|_| circuit.admit(1, later).is_err()));

    circuit.configure(Arc::default(), &later);
    circuit.advance(&later);
    assert!((0..20).all(|_| circuit.admit(1, later).is_ok()));
}

fn with_probation() -> Circuit {
    let hour = Some(Duration::from_secs(3600));
    let settings = Settings { threshold: Some(1), ramp_up: hour, probation: hour, ..stated() };
    Circuit::new(Arc::new(settings), 0, &START)
}

fn fleet_outage(circuit: &mut Circuit) {
    // The fleet repeats its order, which is not a second trip.
    circuit.open_with_fleet(Duration::from_secs(1), &START);
    circuit.open_with_fleet(Duration::from_secs(1), &START);
    circuit.close_with_fleet(&START);
}

#[test]
fn the_fleet_starts_probation_and_its_trip_is_a_relapse() {
    let mut circuit = with_probation();
    fleet_outage(&mut circuit);
    assert!(!matches!(circuit.phase, Phase::Ramping(_)));
    fleet_outage(&mut circuit);
    assert!(matches!(circuit.phase, Phase::Ramping(_)));
}

#[test]
fn probation_leaves_healthy_calls_on_the_fast_path() {
    let mut circuit = with_probation();
    fleet_outage(&mut circuit);
    assert_eq!(circuit.shortcut(), Shortcut::Pass { until: None });
    assert!(circuit.is_clean());
}

#[test]
fn there_is_no_shortcut_only_while_a_success_could_trip() {
    let settings = Settings { min_calls: 4, ..Settings::clone(&rate(50.0, 10)) };
    let mut circuit = Circuit::new(Arc::new(settings), 0, &START);
    for _ in 0..2 {
        assert_eq!(circuit.shortcut(), Shortcut::Pass { until: None });
        play(&mut circuit, &[Outcome::Failure]);
    }
    assert_eq!(circuit.shortcut(), Shortcut::None);
    play(&mut circuit, &[Outcome::Success, Outcome::Success]);
    let wait = circuit.settings().cooldown;
    assert_eq!(circuit.shortcut(), Shortcut::Reject { until: START + wait, wait });

    circuit.set_mode(Mode::ForcedClosed, &START);
    play(&mut circuit, &[Outcome::Failure; 3]);
    assert_eq!(circuit.shortcut(), Shortcut::Pass { until: None });
}

#[test]
fn a_time_window_lets_successes_be_counted_until_its_bucket_ends() {
    let window = Window::Time(Duration::from_secs(10));
    let settings = Settings { window, ..Settings::clone(&rate(50.0, 10)) };
    let mut circuit = Circuit::new(Arc::new(settings), 0, &START);
    circuit.advance(&(START + Duration::from_millis(3500)));
    assert_eq!(circuit.shortcut(), Shortcut::Pass { until: Some(START + Duration::from_secs(4)) });
}

#[test]
fn slow_calls_that_start_together_share_one_batch_which_ends_with_the_last() {
    let mut circuit = Circuit::new(Arc::default(), 0, &START);
    let (mut slow_calls, limit) = (SlowCalls::default(), Duration::from_secs(1));
    let calls = [0, 100, 250, 251].map(|millis| {
        let call = circuit.admit(1, START + Duration::from_millis(millis)).unwrap();
        slow_calls.watch(call, limit);
        Ticket { is_watched: true, ..call }
    });
    assert_eq!(slow_calls.pop_overdue(&(START + Duration::from_millis(1250))), None);
    assert_eq!(
        slow_calls.pop_overdue(&(START + Duration::from_millis(1251))),
        Some((Ticket { is_watched: false, ..calls[0] }, 3))
    );
    assert!(!slow_calls.is_empty());
    assert_eq!(slow_calls.end(calls[3], &(calls[3].started + limit)), Timeliness::InTime);
    assert!(slow_calls.is_empty());
}
