use recloser::{AsyncRecloser, Recloser};

use super::{Guard, Library, doubled, flight};
use crate::options::{CALLS, LATENCIES, Options, WAITS, WAITS_OR_OFF, count, millis, percent};

pub const RECLOSER: Library = Library {
    name: "recloser",
    knobs: &[
        percent("error_rate_closed", 45),
        count("closed_len", CALLS, 25),
        percent("error_rate_half_open", 55),
        count("half_open_len", CALLS, 12),
        millis("open_wait", WAITS, 4000),
        millis("max_open_wait", WAITS_OR_OFF, 7000),
        millis("timeout", LATENCIES, 700),
    ],
    build,
};

fn build(options: &Options) -> Guard {
    let max = options.time("max_open_wait");
    let recloser = Recloser::custom()
        .error_rate_closed(options.share("error_rate_closed"))
        .closed_len(options.size("closed_len"))
        .error_rate_half_open(options.share("error_rate_half_open"))
        .half_open_len(options.size("half_open_len"))
        .open_wait(options.time("open_wait"))
        .open_wait_strategy(move |failures, wait| doubled(wait, failures, max));
    let breaker = AsyncRecloser::from(recloser.build());
    Box::new(move |reply| flight(breaker.call(reply)))
}
