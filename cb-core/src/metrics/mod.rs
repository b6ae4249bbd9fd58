//! The registry as metrics. Everything is read from snapshots, so a call pays nothing for it.

#[cfg(feature = "metrics")]
mod facade;
#[cfg(feature = "prometheus")]
mod prometheus;
mod series;

use series::{Kind, PER_CIRCUIT, PER_NAME, Sample, Series};

use crate::{Breaker, Registry, Snapshot};

/// A registry's series. Needs the `prometheus` or the `metrics` feature.
///
/// With `prometheus`, it renders itself and is a prometheus-client `Collector`. With `metrics`, it
/// records to that facade.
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
    /// That is 26 series for each key, and a name may have 10,000 keys.
    pub fn per_key(mut self) -> Self {
        self.per_key = true;
        self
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

impl Reading {
    fn families(&self) -> impl Iterator<Item = Family<'_>> {
        let names =
            PER_CIRCUIT.iter().chain(PER_NAME).map(|series| Family::new("", series, &self.names));
        let keys = PER_CIRCUIT.iter().map(|series| Family::new("key_", series, &self.keys));
        names.chain(keys).filter(|family| !family.snapshots.is_empty())
    }
}

/// One metric, for many breakers.
struct Family<'a> {
    /// Without a counter's `_total`.
    name: String,
    series: &'static Series,
    snapshots: &'a [Snapshot],
}

impl<'a> Family<'a> {
    fn new(infix: &str, series: &'static Series, snapshots: &'a [Snapshot]) -> Self {
        Self { name: format!("circuit_breaker_{infix}{}", series.name), series, snapshots }
    }

    /// Calls `visit` with the labels and value of each sample, until it fails.
    fn samples<E>(
        &self,
        mut visit: impl FnMut(&[(&'static str, &str)], Sample) -> Result<(), E>,
    ) -> Result<(), E> {
        let (mut labels, mut result) = (Vec::new(), Ok(()));
        for snapshot in self.snapshots {
            (self.series.read)(snapshot, &mut |own, sample| {
                labels.clear();
                labels.push(("name", snapshot.name.as_str()));
                labels.extend(snapshot.key.as_deref().map(|key| ("key", key)));
                labels.extend_from_slice(own);
                if result.is_ok() {
                    result = visit(&labels, sample);
                }
            });
        }
        result
    }
}
