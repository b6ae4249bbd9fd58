use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use metrics::{Label, counter, describe_counter, describe_gauge, gauge};

use super::Metrics;
use super::flat::{KeyHistory, Labels, Part, Value};
use super::series::Kind;

/// What a registry has recorded of its keys, by series. It outlives any one [`Metrics`].
#[derive(Default)]
pub(crate) struct Recorded(Mutex<HashMap<&'static str, KeyHistory>>);

impl Metrics {
    /// Sets every series in the `metrics` facade's recorder to its value now. Needs the `metrics`
    /// feature.
    ///
    /// The facade cannot ask for values, so call this before each export, or on a timer. It cannot
    /// remove a series either: an evicted key's gauges go to zero, and its counters run on if the
    /// key comes back.
    pub fn record(&self) {
        // Held throughout, so that an older reading is never recorded after a newer one.
        let recorded = &self.registry.recorded().0;
        let mut recorded = recorded.lock().unwrap_or_else(PoisonError::into_inner);
        let reading = self.read();
        for family in self.families() {
            let (kind, help) = (family.series.kind, family.series.help);
            for &part in Part::of(kind) {
                let suffix = if kind == Kind::Counter { "_total" } else { part.suffix() };
                let name: Arc<str> = format!("{}{suffix}", family.name()).into();
                let name = || Arc::clone(&name);
                match (kind, part) {
                    (Kind::Gauge, _) | (_, Part::Sum) => describe_gauge!(name(), help),
                    _ => describe_counter!(name(), help),
                }
                let mut points = family.points(&reading, part);
                if family.is_per_key {
                    let history = recorded.entry(family.series.name).or_default();
                    let gone = history.keep_growth(&mut points);
                    for labels in gone.into_iter().filter(|_| kind == Kind::Gauge) {
                        gauge!(name(), owned(labels)).set(0.0);
                    }
                }
                for point in points {
                    let labels = owned(point.labels);
                    match point.value {
                        Value::Total(growth) if family.is_per_key => {
                            counter!(name(), labels).increment(growth);
                        }
                        Value::Total(total) => counter!(name(), labels).absolute(total),
                        Value::Real(real) => gauge!(name(), labels).set(real),
                    }
                }
            }
        }
    }
}

fn owned(labels: Labels) -> Vec<Label> {
    labels.into_iter().map(|(label, value)| Label::new(label, value)).collect()
}
