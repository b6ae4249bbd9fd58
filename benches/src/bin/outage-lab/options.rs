//! A library's options: the values that the search may try, and the one in use.

use std::fmt;
use std::time::Duration;

// Libraries that have the same kind of option get the same values to try. Zero is "off".
pub const RATES: &[u32] = &[15, 20, 25, 30, 35, 40, 45, 50, 55, 60, 70, 80, 90, 99];
pub const CALLS: &[u32] = &[1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 40, 50, 70, 100, 200, 400];
pub const STREAKS: &[u32] = &[0, 2, 3, 4, 5, 6, 7, 8, 10, 15, 20, 50];
pub const WAITS: &[u32] = &[
    10, 25, 50, 100, 150, 250, 350, 500, 750, 1000, 1500, 2000, 3000, 4000, 5000, 6000, 7000, 8000,
    10_000, 15_000, 30_000,
];
pub const WAITS_OR_OFF: &[u32] = &[
    0, 50, 100, 150, 250, 350, 500, 750, 1000, 1500, 2000, 3000, 4000, 5000, 6000, 7000, 8000,
    10_000, 15_000, 30_000,
];
pub const LATENCIES: &[u32] = &[0, 250, 300, 350, 400, 500, 600, 700, 800, 1000, 2000];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unit {
    Count,
    Percent,
    Millis,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Knob {
    pub name: &'static str,
    pub unit: Unit,
    pub choices: &'static [u32],
    pub value: u32,
}

pub const fn count(name: &'static str, choices: &'static [u32], value: u32) -> Knob {
    Knob { name, unit: Unit::Count, choices, value }
}

pub const fn percent(name: &'static str, value: u32) -> Knob {
    Knob { name, unit: Unit::Percent, choices: RATES, value }
}

pub const fn millis(name: &'static str, choices: &'static [u32], value: u32) -> Knob {
    Knob { name, unit: Unit::Millis, choices, value }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Options(pub Vec<Knob>);

impl Options {
    pub fn count(&self, name: &str) -> u32 {
        let knob = self.0.iter().find(|knob| knob.name == name);
        knob.unwrap_or_else(|| panic!("no option is named `{name}`")).value
    }

    pub fn size(&self, name: &str) -> usize {
        self.count(name) as usize
    }

    /// A percentage, from 0 to 1.
    pub fn share(&self, name: &str) -> f32 {
        f32::from(u8::try_from(self.count(name)).expect("at most 100%")) / 100.0
    }

    pub fn time(&self, name: &str) -> Duration {
        Duration::from_millis(self.count(name).into())
    }

    pub fn count_if_on(&self, name: &str) -> Option<u32> {
        Some(self.count(name)).filter(|&count| count > 0)
    }

    pub fn time_if_on(&self, name: &str) -> Option<Duration> {
        self.count_if_on(name).map(|_| self.time(name))
    }
}

/// The options that are on, in the attribute's syntax.
impl fmt::Display for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let on = self.0.iter().filter(|knob| knob.value > 0);
        let stated = on.map(|Knob { name, unit, value, .. }| match unit {
            Unit::Count => format!("{name} = {value}"),
            Unit::Percent => format!("{name} = \"{value}%\""),
            Unit::Millis => format!("{name} = \"{:?}\"", Duration::from_millis((*value).into())),
        });
        f.write_str(&stated.collect::<Vec<_>>().join(", "))
    }
}
