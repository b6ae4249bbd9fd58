use std::convert::Infallible;
use std::sync::Arc;

use metrics::{Label, counter, describe_counter, describe_gauge, gauge};

use super::{Kind, Metrics, Sample};

impl Metrics {
    /// Sets every series in the `metrics` facade's recorder to its value now. Needs the `metrics`
    /// feature.
    ///
    /// The facade cannot ask for values, so call this before each export, or on a timer.
    pub fn record(&self) {
        for family in self.read().families() {
            let name: Arc<str> = match family.series.kind {
                Kind::Counter => format!("{}_total", family.name).into(),
                Kind::Gauge => family.name.as_str().into(),
            };
            match family.series.kind {
                Kind::Counter => describe_counter!(Arc::clone(&name), family.series.help),
                Kind::Gauge => describe_gauge!(Arc::clone(&name), family.series.help),
            }
            let Ok(()) = family.samples(|labels, sample| {
                let name = Arc::clone(&name);
                let labels: Vec<_> = labels
                    .iter()
                    .map(|&(label, value)| Label::new(label, value.to_owned()))
                    .collect();
                match sample {
                    Sample::Total(total) => counter!(name, labels).absolute(total),
                    #[expect(clippy::cast_precision_loss, reason = "no level comes near 2^53")]
                    Sample::Level(level) => gauge!(name, labels).set(level as f64),
                    Sample::Real(real) => gauge!(name, labels).set(real),
                }
                Ok::<(), Infallible>(())
            });
        }
    }
}
