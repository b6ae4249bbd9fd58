//! Every series, written once for every exporter.

use Sample::{Level, Real, Times, Total};

use crate::breaker::{Latencies, Snapshot};
use crate::circuit::{Mode, State};
use crate::fleet::Sharing;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Counter,
    Gauge,
    Histogram,
}

/// A counter's samples are all `Total`s, a histogram's are `Times`, and a gauge's are neither.
#[derive(Clone, Copy)]
pub(super) enum Sample<'a> {
    Total(u64),
    Level(u64),
    Real(f64),
    Times(&'a Latencies),
}

/// Takes a sample, with its labels other than `name` and `key`.
type Emit<'a> = &'a mut dyn FnMut(&[(&'static str, &'static str)], Sample<'_>);
type Read = fn(&Snapshot, Emit<'_>);

pub(super) struct Series {
    pub(super) name: &'static str,
    pub(super) help: &'static str,
    pub(super) kind: Kind,
    pub(super) read: Read,
}

const fn counter(name: &'static str, help: &'static str, read: Read) -> Series {
    Series { name, help, kind: Kind::Counter, read }
}

const fn gauge(name: &'static str, help: &'static str, read: Read) -> Series {
    Series { name, help, kind: Kind::Gauge, read }
}

/// For a name, and on request for each key.
pub(super) const PER_CIRCUIT: &[Series] = &[
    gauge(
        "state",
        "1 for the state that the circuit is in, and 0 for the others.",
        |snapshot, emit| {
            for state in State::ALL {
                emit(&[("state", state.as_str())], Level((snapshot.state == state).into()));
            }
        },
    ),
    gauge(
        "mode",
        "1 for the mode that the breaker is in, and 0 for the others.",
        |snapshot, emit| {
            for mode in Mode::ALL {
                emit(&[("mode", mode.as_str())], Level((snapshot.mode == mode).into()));
            }
        },
    ),
    counter("calls", "Attempts, by their result.", |snapshot, emit| {
        emit(&[("result", "success")], Total(snapshot.successes));
        emit(&[("result", "failure")], Total(snapshot.failures));
        emit(&[("result", "rejected")], Total(snapshot.rejected));
        emit(&[("result", "ignored")], Total(snapshot.ignored));
        emit(&[("result", "cancelled")], Total(snapshot.cancelled));
    }),
    counter("rejections", "Rejected attempts, by what refused them.", |snapshot, emit| {
        let by_circuit = snapshot.rejected - snapshot.saturated - snapshot.rate_limited;
        emit(&[("cause", "circuit")], Total(by_circuit));
        emit(&[("cause", "bulkhead")], Total(snapshot.saturated));
        emit(&[("cause", "rate_limit")], Total(snapshot.rate_limited));
    }),
    counter("would_reject", "Attempts that ran only because of shadow.", |snapshot, emit| {
        emit(&[], Total(snapshot.would_reject));
    }),
    gauge("shadow", "1 if the breaker decides but does not enforce.", |snapshot, emit| {
        emit(&[], Level(snapshot.settings.shadow.into()));
    }),
    counter("state_transitions", "Changes of state.", |snapshot, emit| {
        for from in State::ALL {
            for to in State::ALL.into_iter().filter(|&to| to != from) {
                let count = snapshot.transitions.count(from, to);
                emit(&[("from", from.as_str()), ("to", to.as_str())], Total(count));
            }
        }
    }),
    counter("fallbacks", "Calls that a fallback answered.", |snapshot, emit| {
        emit(&[], Total(snapshot.fallbacks));
    }),
    counter("timeouts", "Attempts cut short by a timeout or a deadline.", |snapshot, emit| {
        emit(&[], Total(snapshot.timeouts));
    }),
    counter("slow_calls", "Attempts that outlasted slow_call.", |snapshot, emit| {
        emit(&[], Total(snapshot.slow));
    }),
    counter("retries", "Attempts after the first of a call.", |snapshot, emit| {
        emit(&[], Total(snapshot.retries));
    }),
    counter("retries_denied", "Retries and hedges that the budget refused.", |snapshot, emit| {
        emit(&[], Total(snapshot.retries_denied));
    }),
    counter("hedges", "Attempts started beside a slow one.", |snapshot, emit| {
        emit(&[], Total(snapshot.hedges));
    }),
    gauge("usual_latency_seconds", "The learned time of a call, or 0.", |snapshot, emit| {
        emit(&[], Real(snapshot.usual_latency.unwrap_or_default().as_secs_f64()));
    }),
    gauge("usual_failure_ratio", "The learned share of failures, or 0.", |snapshot, emit| {
        emit(&[], Real(snapshot.usual_failure_rate.unwrap_or_default() / 100.0));
    }),
    gauge("admitted_ratio", "The share of calls that the circuit admits.", |snapshot, emit| {
        emit(&[], Real(snapshot.admitted_share));
    }),
    gauge("throttled", "1 if the dependency is given part of the load.", |snapshot, emit| {
        emit(&[], Level(snapshot.throttled.into()));
    }),
    gauge(
        "failure_ratio",
        "Share of failures in the window, or 0 if no rate counts.",
        |snapshot, emit| {
            emit(&[], Real(snapshot.failure_rate.unwrap_or_default() / 100.0));
        },
    ),
    gauge("unhealthy_seconds", "Time since the circuit was last closed.", |snapshot, emit| {
        emit(&[], Real(snapshot.unhealthy_for().unwrap_or_default().as_secs_f64()));
    }),
    gauge("bulkhead_in_flight", "Bulkhead places in use.", |snapshot, emit| {
        emit(&[], Level(snapshot.in_flight));
    }),
    gauge("bulkhead_queued", "Calls that wait for a bulkhead place.", |snapshot, emit| {
        emit(&[], Level(snapshot.queued));
    }),
    gauge(
        "bulkhead_limit",
        "Places in the bulkhead, for each key; 0 if there is none.",
        |snapshot, emit| {
            emit(&[], Level(snapshot.settings.max_concurrent.unwrap_or_default().into()));
        },
    ),
];

/// For a name alone.
pub(super) const PER_NAME: &[Series] = &[
    Series {
        name: "latency_seconds",
        help: "The time that attempts took, estimated from a sample under load.",
        kind: Kind::Histogram,
        read: |snapshot, emit| emit(&[], Times(&snapshot.latencies)),
    },
    gauge("shared", "1 if the circuit is shared with other processes.", |snapshot, emit| {
        emit(&[], Level((snapshot.sharing != Sharing::Local).into()));
    }),
    gauge(
        "cut_off",
        "1 if the circuit is shared, but is deciding alone for now.",
        |snapshot, emit| {
            emit(&[], Level((snapshot.sharing == Sharing::CutOff).into()));
        },
    ),
    gauge("keys", "Keyed breakers under the name.", |snapshot, emit| {
        emit(&[], Level(snapshot.keys));
    }),
    gauge("open_keys", "Keys whose circuit is open or half-open.", |snapshot, emit| {
        emit(&[], Level(snapshot.open_keys));
    }),
    gauge("troubled_keys", "Keys, by what is the matter with them.", |snapshot, emit| {
        let keys = &snapshot.key_counts;
        emit(&[("condition", "outage")], Level(keys.outage));
        emit(&[("condition", "throttled")], Level(keys.throttled));
        emit(&[("condition", "idle")], Level(keys.idle));
        emit(&[("condition", "shadow")], Level(keys.shadow));
        emit(&[("condition", "failing")], Level(keys.failing));
        emit(&[("condition", "forced_open")], Level(keys.forced_open));
        emit(&[("condition", "forced_closed")], Level(keys.forced_closed));
    }),
    counter(
        "unprotected_calls",
        "Calls that passed because max_keys left no room.",
        |snapshot, emit| {
            emit(&[], Total(snapshot.unprotected));
        },
    ),
];
