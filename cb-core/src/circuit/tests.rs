//! Changes of settings in mid-flight, and the fleet's orders. The rules themselves are checked against
//! a reference model, in the integration tests.

use std::sync::Arc;
use std::time::Duration;

use super::{Circuit, Outcome, Outlook, State, Time};
use crate::{Settings, Window};

const START: Time = Time(0);

fn rate(percent: f64, window: u32) -> Arc<Settings> {
    let window = Window::Calls(window);
    Arc::new(Settings {
        threshold: None,
        failure_rate: Some(percent),
        window,
        min_calls: 2,
        ..Settings::default()
    })
}

fn play(circuit: &mut Circuit, outcomes: &[Outcome]) {
    for &outcome in outcomes {
        let admission = circuit.admit(&START).unwrap();
        circuit.record(admission, outcome, &START);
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
    let ramp_up = Some(Duration::from_hours(1));
    let settings = Settings { threshold: Some(1), ramp_up, ..Settings::default() };
    let mut circuit = Circuit::new(Arc::new(settings), 0, &START);
    play(&mut circuit, &[Outcome::Failure]);
    let later = START + Duration::from_secs(30);
    circuit.advance(&later);
    let probe = circuit.admit(&later).unwrap();
    circuit.record(probe, Outcome::Success, &later);
    assert!((0..20).any(|_| circuit.admit(&later).is_err()));

    circuit.configure(Arc::default(), &later);
    circuit.advance(&later);
    assert!((0..20).all(|_| circuit.admit(&later).is_ok()));
}

fn with_probation() -> Circuit {
    let hour = Some(Duration::from_hours(1));
    let settings =
        Settings { threshold: Some(1), ramp_up: hour, probation: hour, ..Settings::default() };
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
    assert!(!circuit.is_ramping());
    fleet_outage(&mut circuit);
    assert!(circuit.is_ramping());
}

#[test]
fn probation_leaves_healthy_calls_on_the_fast_path() {
    let mut circuit = with_probation();
    fleet_outage(&mut circuit);
    assert_eq!(circuit.outlook(), Outlook::Passing { until: None });
    assert!(circuit.is_spotless());
}
