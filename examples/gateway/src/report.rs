//! What the callers saw, by backend, phase and answer.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::load::Reply;

pub fn print(backends: &[&str], phases: &[(&str, Vec<Reply>)]) {
    println!();
    print_row(["backend", "phase", "answer", "calls", "median", "99th"]);
    for backend in backends {
        for (phase, replies) in phases {
            let mut by_answer = BTreeMap::<String, Vec<Duration>>::new();
            for reply in replies.iter().filter(|reply| reply.backend == *backend) {
                by_answer.entry(answer(reply)).or_default().push(reply.latency);
            }
            for (answer, mut latencies) in by_answer {
                latencies.sort_unstable();
                let (median, tail) = (percentile(&latencies, 50), percentile(&latencies, 99));
                print_row([backend, phase, &answer, &latencies.len().to_string(), &median, &tail]);
            }
        }
    }
}

fn print_row([backend, phase, answer, calls, median, tail]: [&str; 6]) {
    println!("{backend:<9}{phase:<8}{answer:<21}{calls:>5}{median:>11}{tail:>11}");
}

fn answer(reply: &Reply) -> String {
    match reply.retry_after {
        Some(wait) => format!("{}, Retry-After: {}", reply.status.as_u16(), wait.as_secs()),
        None => reply.status.to_string(),
    }
}

fn percentile(sorted: &[Duration], percent: usize) -> String {
    let latency = sorted[(sorted.len() * percent).div_ceil(100) - 1];
    format!("{:.1} ms", latency.as_secs_f64() * 1000.0)
}
