use std::sync::{Arc, Mutex, PoisonError};

use opentelemetry::KeyValue;
use opentelemetry::metrics::{AsyncInstrument, AsyncInstrumentBuilder, Meter};

use super::flat::{KeyHistory, Labels, Part, Value};
use super::series::Kind;
use super::{Family, Metrics, Reading};

impl Metrics {
    /// Adds every series to `meter`, whose provider then reads them at each collection. Needs the
    /// `opentelemetry` feature. Call it once.
    ///
    /// ```
    /// cb_core::registry().metrics().observe(&opentelemetry::global::meter("cb"));
    /// ```
    ///
    /// Names are those of the Prometheus series without a counter's `_total`, which a Prometheus
    /// backend adds again. OpenTelemetry has no observable histogram, so latency comes as three
    /// up-down counters: `_bucket`, `_sum` and `_count`.
    ///
    /// # Cardinality
    /// The SDK keeps 2,000 points for each instrument unless a view allows more, and latency takes
    /// 16 for each breaker.
    pub fn observe(&self, meter: &Meter) {
        let latest = Arc::new(Latest { metrics: self.clone(), reading: Mutex::default() });
        for family in self.families() {
            for &part in Part::of(family.series.kind) {
                let name = format!("{}{}", family.name(), part.suffix());
                let observer =
                    Observer { family, part, latest: Arc::clone(&latest), own: Mutex::default() };
                match family.series.kind {
                    Kind::Counter => {
                        observer.attach(meter.u64_observable_counter(name), Value::total).build();
                    }
                    Kind::Gauge => {
                        observer.attach(meter.f64_observable_gauge(name), Value::real).build();
                    }
                    Kind::Histogram => {
                        let instrument = meter.f64_observable_up_down_counter(name);
                        observer.attach(instrument, Value::real).build();
                    }
                }
            }
        }
    }
}

/// The reading that all the instruments of one collection share, with its number.
struct Latest {
    metrics: Metrics,
    reading: Mutex<Option<(u64, Arc<Reading>)>>,
}

impl Latest {
    /// Nothing announces a collection, but one has begun when an instrument comes back for more.
    fn newer_than(&self, seen: u64) -> (u64, Arc<Reading>) {
        let mut latest = self.reading.lock().unwrap_or_else(PoisonError::into_inner);
        latest.take_if(|(number, _)| *number <= seen);
        latest.get_or_insert_with(|| (seen + 1, Arc::new(self.metrics.read()))).clone()
    }
}

/// The callback of one instrument.
struct Observer {
    family: Family,
    part: Part,
    latest: Arc<Latest>,
    /// The number of the last reading that it used, and what it reported of keys.
    own: Mutex<(u64, KeyHistory)>,
}

impl Observer {
    fn attach<I, T: 'static>(
        self,
        instrument: AsyncInstrumentBuilder<'_, I, T>,
        number: fn(Value) -> T,
    ) -> AsyncInstrumentBuilder<'_, I, T> {
        instrument
            .with_description(self.family.series.help)
            .with_callback(move |instrument| self.report(instrument, number))
    }

    fn report<T>(&self, instrument: &dyn AsyncInstrument<T>, number: fn(Value) -> T) {
        let (seen, history) = &mut *self.own.lock().unwrap_or_else(PoisonError::into_inner);
        let reading;
        (*seen, reading) = self.latest.newer_than(*seen);
        let mut points = self.family.points(&reading, self.part);
        if self.family.is_per_key {
            history.carry_over(&mut points);
        }
        for point in points {
            instrument.observe(number(point.value), &attributes(point.labels));
        }
    }
}

fn attributes(labels: Labels) -> Vec<KeyValue> {
    labels.into_iter().map(|(label, value)| KeyValue::new(label, value)).collect()
}
