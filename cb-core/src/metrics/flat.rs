//! The series as plain numbers, for exporters that remember their values and take no ready-made
//! histogram.

use std::collections::HashMap;
use std::convert::Infallible;

use super::series::{Kind, Sample};
use super::{Family, Reading};

pub(super) type Labels = Vec<(&'static str, String)>;

/// A counter or a gauge is whole, and a histogram comes in Prometheus's three parts.
#[derive(Clone, Copy)]
pub(super) enum Part {
    Whole,
    Buckets,
    Sum,
    Count,
}

impl Part {
    pub(super) fn of(kind: Kind) -> &'static [Self] {
        match kind {
            Kind::Counter | Kind::Gauge => &[Self::Whole],
            Kind::Histogram => &[Self::Buckets, Self::Sum, Self::Count],
        }
    }

    pub(super) fn suffix(self) -> &'static str {
        match self {
            Self::Whole => "",
            Self::Buckets => "_bucket",
            Self::Sum => "_sum",
            Self::Count => "_count",
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Value {
    Total(u64),
    Real(f64),
}

impl Value {
    /// What has been counted, which for a gauge is nothing.
    pub(super) fn total(self) -> u64 {
        match self {
            Self::Total(total) => total,
            Self::Real(_) => 0,
        }
    }

    #[expect(clippy::cast_precision_loss, reason = "no count comes near 2^53")]
    pub(super) fn real(self) -> f64 {
        match self {
            Self::Total(total) => total as f64,
            Self::Real(real) => real,
        }
    }
}

pub(super) struct Point {
    pub(super) labels: Labels,
    pub(super) value: Value,
    /// Which of the breakers that have had this name and key it is about.
    serial: u32,
}

impl Family {
    pub(super) fn points(self, reading: &Reading, part: Part) -> Vec<Point> {
        let mut points = Vec::new();
        let Ok(()) = self.samples(reading, |snapshot, labels, sample| {
            let mut add = |bound: Option<String>, value| {
                let labels = labels.iter().map(|&(label, value)| (label, value.to_owned()));
                let labels = labels.chain(bound.map(|bound| ("le", bound))).collect();
                points.push(Point { labels, value, serial: snapshot.serial });
            };
            match (sample, part) {
                (Sample::Total(total), _) => add(None, Value::Total(total)),
                (Sample::Level(level), _) => add(None, Value::Real(Value::Total(level).real())),
                (Sample::Real(real), _) => add(None, Value::Real(real)),
                (Sample::Times(times), Part::Buckets) => {
                    for (bound, calls) in times.buckets() {
                        add(Some(bound.as_secs_f64().to_string()), Value::Total(calls));
                    }
                    add(Some("+Inf".to_owned()), Value::Total(times.count()));
                }
                (Sample::Times(times), Part::Sum) => {
                    add(None, Value::Real(times.sum().as_secs_f64()));
                }
                (Sample::Times(times), _) => add(None, Value::Total(times.count())),
            }
            Ok::<(), Infallible>(())
        });
        points
    }
}

/// What was last exported of one family's keys. A key that is evicted and made again counts from
/// zero, while the exporter's counter must go on from where it stood.
#[derive(Default)]
pub(crate) struct KeyHistory(HashMap<Labels, Exported>);

#[derive(Clone, Copy, Default)]
struct Exported {
    serial: u32,
    /// The breaker's own total.
    total: u64,
    /// With the totals of the key's earlier breakers.
    running: u64,
}

impl KeyHistory {
    /// Makes each total run on from that of the key's earlier breakers.
    #[cfg(feature = "opentelemetry")]
    pub(super) fn carry_over(&mut self, points: &mut [Point]) {
        self.replace_totals(points, |_, running| running);
    }

    /// Makes each total the growth since the last export, and returns the series that have gone.
    #[cfg(feature = "metrics")]
    pub(super) fn keep_growth(&mut self, points: &mut [Point]) -> Vec<Labels> {
        self.replace_totals(points, |growth, _| growth)
    }

    fn replace_totals(&mut self, points: &mut [Point], pick: fn(u64, u64) -> u64) -> Vec<Labels> {
        let mut before = std::mem::take(&mut self.0);
        for Point { labels, value, serial } in points {
            let last = before.remove(labels).unwrap_or_default();
            let total = value.total();
            let growth = total.saturating_sub(if last.serial == *serial { last.total } else { 0 });
            let running = last.running + growth;
            self.0.insert(labels.clone(), Exported { serial: *serial, total, running });
            if let Value::Total(total) = value {
                *total = pick(growth, running);
            }
        }
        before.into_keys().collect()
    }
}
