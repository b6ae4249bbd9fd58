//! The registry as metrics. Everything is read from snapshots, so a call pays nothing for it.

#[cfg(feature = "metrics")]
mod facade;
#[cfg(any(feature = "metrics", feature = "opentelemetry"))]
mod flat;
#[cfg(feature = "opentelemetry")]
mod opentelemetry;
#[cfg(feature = "prometheus")]
mod prometheus;
mod series;

#[cfg(feature = "metrics")]
pub(crate) use facade::Recorded;
use series::{PER_CIRCUIT, PER_NAME, Sample, Series};

use crate::breaker::{Breaker, Snapshot};
use crate::registry::Registry;

/// A registry's series. Needs the `prometheus`, `opentelemetry` or `metrics` feature.
///
/// With `prometheus`, it renders itself and is a prometheus-client `Collector`. With
/// `opentelemetry` a meter observes it, and with `metrics` it records to that facade.
#[derive(Clone, Debug)]
#[must_use]
pub struct Metrics {
    registry: Registry,
    per_key: bool,
}

impl Registry {
    /// This registry's series, with none for single keys.
    pub fn metrics(&self) -> Metrics {
        Metrics { registry: self.clone(), per_key: false }
    }
}

impl Metrics {
    /// Adds series for each key, named `circuit_breaker_key_*` so that no sum counts a call twice.
    ///
    /// # Cardinality
    /// That is 37 series for each key, and a name may have 10,000 keys.
    pub fn per_key(mut self) -> Self {
        self.per_key = true;
        self
    }

    fn families(&self) -> impl Iterator<Item = Family> {
        let names = PER_CIRCUIT.iter().chain(PER_NAME).map(|series| (series, false));
        let keys = PER_CIRCUIT.iter().filter(|_| self.per_key).map(|series| (series, true));
        names.chain(keys).map(|(series, is_per_key)| Family { series, is_per_key })
    }

    /// Copies out all that an export needs, so that no lock is held while it is written.
    fn read(&self) -> Reading {
        let snapshots = if self.per_key {
            self.registry.snapshots()
        } else {
            self.registry.breakers().iter().map(Breaker::snapshot).collect()
        };
        let (names, keys) = snapshots.into_iter().partition(|snapshot| snapshot.key.is_none());
        Reading { names, keys }
    }
}

struct Reading {
    names: Vec<Snapshot>,
    keys: Vec<Snapshot>,
}

/// One metric, for every name or for every key.
#[derive(Clone, Copy)]
struct Family {
    series: &'static Series,
    is_per_key: bool,
}

impl Family {
    /// Without a counter's `_total`.
    fn name(self) -> String {
        let infix = if self.is_per_key { "key_" } else { "" };
        format!("circuit_breaker_{infix}{}", self.series.name)
    }

    fn snapshots(self, reading: &Reading) -> &[Snapshot] {
        if self.is_per_key { &reading.keys } else { &reading.names }
    }

    /// Calls `visit` with the labels and value of each sample, until it fails.
    fn samples<E>(
        self,
        reading: &Reading,
        mut visit: impl FnMut(&Snapshot, &[(&'static str, &str)], Sample<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let (mut labels, mut result) = (Vec::new(), Ok(()));
        for snapshot in self.snapshots(reading) {
            (self.series.read)(snapshot, &mut |own, sample| {
                labels.clear();
                labels.push(("name", snapshot.name.as_str()));
                labels.extend(snapshot.key.as_deref().map(|key| ("key", key)));
                labels.extend_from_slice(own);
                if result.is_ok() {
                    result = visit(snapshot, &labels, sample);
                }
            });
        }
        result
    }
}
