//! The kinds of option. Libraries that have the same kind get the same values to try.

use crate::options::{Knob, Unit};

const WAITS_OR_OFF: &[f64] = &[
    0.0, 0.01, 0.02, 0.035, 0.06, 0.1, 0.15, 0.25, 0.35, 0.5, 0.7, 1.0, 1.4, 2.0, 3.0, 4.0, 6.0,
    10.0, 20.0,
];

pub const TIMEOUT: Knob = latency("timeout", 0.95);

pub const fn choice(name: &'static str, steps: &'static [f64], first: f64) -> Knob {
    Knob { name, unit: Unit::One, steps, first }
}

pub const fn percent(name: &'static str) -> Knob {
    choice(name, &[10.0, 20.0, 30.0, 40.0, 50.0, 55.0, 60.0, 65.0, 70.0, 80.0, 90.0, 99.0], 50.0)
}

pub const fn calls(name: &'static str, first: f64) -> Knob {
    const STEPS: &[f64] =
        &[1.0, 2.0, 3.0, 4.0, 5.0, 7.0, 10.0, 15.0, 20.0, 30.0, 50.0, 100.0, 200.0, 500.0];
    choice(name, STEPS, first)
}

pub const fn streak(name: &'static str) -> Knob {
    choice(name, &[0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 8.0, 10.0, 15.0, 20.0, 50.0], 5.0)
}

pub const fn wait(name: &'static str) -> Knob {
    Knob { steps: WAITS_OR_OFF.split_at(1).1, first: 0.5, ..wait_or_off(name) }
}

pub const fn wait_or_off(name: &'static str) -> Knob {
    Knob { name, unit: Unit::Beat, steps: WAITS_OR_OFF, first: 0.0 }
}

/// For the libraries that allow no window under a second.
pub const fn window(name: &'static str) -> Knob {
    let steps = &[1.0, 1.5, 2.0, 3.0, 5.0, 10.0, 20.0, 60.0];
    Knob { name, unit: Unit::Beat, steps, first: 2.0 }
}

/// A share of the service's own time limit.
pub const fn latency(name: &'static str, first: f64) -> Knob {
    let steps = &[0.0, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 0.95];
    Knob { name, unit: Unit::TimeLimit, steps, first }
}

/// A number of calls in flight.
pub const fn limit(name: &'static str, first: f64) -> Knob {
    let steps = &[0.001, 0.03, 0.1, 0.25, 0.5, 1.0, 1.5, 2.0, 3.0, 5.0, 10.0, 20.0, 100.0];
    Knob { name, unit: Unit::InFlight, steps, first }
}
