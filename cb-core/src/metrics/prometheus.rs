use std::fmt;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, NoLabelSet, prometheus_text};
use prometheus_client::metrics::MetricType;

use super::Metrics;
use super::series::{Kind, Sample};
use crate::breaker::Latencies;
use crate::registry::Registry;

impl Registry {
    /// Every breaker's series in Prometheus's text format. Needs the `prometheus` feature.
    ///
    /// ```
    /// use cb_core::{Breaker, registry};
    ///
    /// Breaker::builder("db").register()?;
    /// assert!(registry().prometheus().contains(r#"circuit_breaker_state{name="db",state="closed"} 1"#));
    /// # Ok::<(), cb_core::ConfigError>(())
    /// ```
    #[must_use]
    pub fn prometheus(&self) -> String {
        self.metrics().prometheus()
    }
}

impl Metrics {
    /// The `Content-Type` of [`prometheus`](Self::prometheus).
    pub const CONTENT_TYPE: &str = prometheus_text::CONTENT_TYPE;

    /// The series in Prometheus's text format, version 0.0.4. It has no end marker, so other
    /// metrics in that format may follow it.
    #[must_use]
    #[expect(clippy::missing_panics_doc, reason = "a `String` takes every write")]
    pub fn prometheus(&self) -> String {
        let mut exporter = prometheus_client::registry::Registry::default();
        exporter.register_collector(Box::new(self.clone()));
        let mut text = String::new();
        prometheus_text::encode(&mut text, &exporter).expect("a `String` takes every write");
        text
    }
}

impl Collector for Metrics {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let reading = self.read();
        for family in self.families().filter(|family| !family.snapshots(&reading).is_empty()) {
            let kind = match family.series.kind {
                Kind::Counter => MetricType::Counter,
                Kind::Gauge => MetricType::Gauge,
                Kind::Histogram => MetricType::Histogram,
            };
            let name = family.name();
            let mut encoder = encoder.encode_descriptor(&name, family.series.help, None, kind)?;
            family.samples(&reading, |_, labels, sample| {
                let mut encoder = encoder.encode_family(&labels)?;
                match sample {
                    Sample::Total(total) => {
                        encoder.encode_counter::<NoLabelSet, _, u64>(&total, None)
                    }
                    Sample::Level(level) => encoder.encode_gauge(&level),
                    Sample::Real(real) => encoder.encode_gauge(&real),
                    Sample::Times(times) => {
                        let (sum, count) = (times.sum().as_secs_f64(), times.count());
                        encoder.encode_histogram::<NoLabelSet>(sum, count, &buckets(times), None)
                    }
                }
            })?;
        }
        Ok(())
    }
}

/// The calls of each bucket alone, which the encoders add up again.
fn buckets(times: &Latencies) -> Vec<(f64, u64)> {
    let bounded = times.buckets().map(|(bound, calls)| (bound.as_secs_f64(), calls));
    let mut below = 0;
    let alone = |(bound, calls)| (bound, calls - std::mem::replace(&mut below, calls));
    bounded.chain([(f64::INFINITY, times.count())]).map(alone).collect()
}
