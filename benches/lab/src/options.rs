//! A rival's options: the values that the search may try, and those in use.

use std::fmt;
use std::time::Duration;

use crate::random::whole;
use crate::service::Service;

/// What a knob's steps are multiples of, so that the same steps suit every service.
#[derive(Clone, Copy, Debug)]
pub enum Unit {
    One,
    /// The calls in flight on a good day, or in a burst.
    InFlight,
    Beat,
    /// The mean time between calls.
    Gap,
    TimeLimit,
}

#[derive(Clone, Copy, Debug)]
pub struct Knob {
    pub name: &'static str,
    pub unit: Unit,
    /// In rising order. Zero is "off".
    pub steps: &'static [f64],
    /// A sensible step, where the search starts.
    pub first: f64,
}

impl Knob {
    /// A count, a percentage or a time in milliseconds.
    pub fn value(&self, step: f64, service: &Service) -> u32 {
        let unit = match self.unit {
            Unit::One => 1.0,
            Unit::InFlight => {
                (service.rate() * service.mean_latency()).max(service.burst_size().into())
            }
            Unit::Beat => 1000.0 * service.beat(),
            Unit::Gap => 1000.0 / service.rate(),
            Unit::TimeLimit => 1000.0 * service.time_limit(),
        };
        whole(step * unit).max((step > 0.0).into())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options(pub Vec<(&'static str, u32)>);

impl Options {
    /// Reads what `Display` writes.
    pub fn parse(knobs: &[Knob], text: &str) -> Result<Self, String> {
        let value = |knob: &Knob| {
            let mut words = text.split(' ').filter_map(|word| word.split_once('='));
            let (_, value) = words.find(|(name, _)| *name == knob.name)?;
            Some((knob.name, value.parse().ok()?))
        };
        let missing = |knob: &Knob| format!("`{text}` gives no number for `{}`", knob.name);
        let values = knobs.iter().map(|knob| value(knob).ok_or_else(|| missing(knob)));
        values.collect::<Result<_, _>>().map(Self)
    }

    pub fn count(&self, name: &str) -> u32 {
        let option = self.0.iter().find(|option| option.0 == name);
        option.unwrap_or_else(|| panic!("no option is named `{name}`")).1
    }

    pub fn size(&self, name: &str) -> usize {
        self.count(name) as usize
    }

    /// A percentage as a fraction.
    pub fn share(&self, name: &str) -> f32 {
        f32::from(u16::try_from(self.count(name)).expect("a percentage")) / 100.0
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

impl fmt::Display for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words: Vec<_> = self.0.iter().map(|(name, value)| format!("{name}={value}")).collect();
        f.write_str(&words.join(" "))
    }
}
