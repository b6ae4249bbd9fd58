use cb_core::Metrics;
use opentelemetry::KeyValue;
use opentelemetry::metrics::MeterProvider;
use opentelemetry_sdk::metrics::data::{AggregatedMetrics, MetricData, ScopeMetrics};
use opentelemetry_sdk::metrics::{InMemoryMetricExporter, InMemoryMetricExporterBuilder};
use opentelemetry_sdk::metrics::{SdkMeterProvider, Temporality};

/// The real OpenTelemetry SDK, exporting to memory.
pub struct Otel(SdkMeterProvider, InMemoryMetricExporter);

impl Otel {
    pub fn observing(metrics: &Metrics, temporality: Temporality) -> Self {
        let exporter = InMemoryMetricExporterBuilder::new().with_temporality(temporality).build();
        let provider = SdkMeterProvider::builder().with_periodic_exporter(exporter.clone()).build();
        metrics.observe(&provider.meter("cb"));
        Self(provider, exporter)
    }

    /// One collection, written as a Prometheus backend would name it.
    pub fn collect(&self) -> String {
        self.1.reset();
        self.0.force_flush().unwrap();
        let exported = self.1.get_finished_metrics().unwrap();
        let mut lines = Vec::new();
        for metric in exported[0].scope_metrics().flat_map(ScopeMetrics::metrics) {
            macro_rules! write_points {
                ($data:expr, $suffix:literal) => {
                    lines.extend($data.data_points().map(|point| {
                        let labels = labels(point.attributes().collect());
                        format!("{}{}{{{labels}}} {}", metric.name(), $suffix, point.value())
                    }))
                };
            }
            match metric.data() {
                AggregatedMetrics::U64(MetricData::Sum(sum)) if sum.is_monotonic() => {
                    write_points!(sum, "_total");
                }
                AggregatedMetrics::F64(MetricData::Sum(sum)) => write_points!(sum, ""),
                AggregatedMetrics::F64(MetricData::Gauge(gauge)) => write_points!(gauge, ""),
                other => panic!("{other:?}"),
            }
        }
        lines.join("\n")
    }
}

/// In the order in which Prometheus's series have them.
fn labels(mut attributes: Vec<&KeyValue>) -> String {
    attributes.sort_by_key(|it| (it.key.as_str() != "name", it.key.as_str() != "key", &it.key));
    let pairs: Vec<_> =
        attributes.iter().map(|it| format!(r#"{}="{}""#, it.key, it.value)).collect();
    pairs.join(",")
}
