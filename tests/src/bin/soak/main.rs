//! Threads and tasks mix every option with cancellations, panics and an operator's changes. Then the
//! totals must add up, memory must be flat, no place may have leaked, and every breaker must recover.
//!
//! ```text
//! cargo run --release -p cb-tests --bin soak -- 300
//! ```
//!
//! It reads its memory from `/proc`, so it needs Linux.

mod shapes;
mod targets;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::Instant;

use anyhow::{Context, ensure};
use cb_core::{Mode, Overrides, State, registry};
use cb_tests::{breaker, eventually, millis, secs, totals};
use futures::FutureExt;
use targets::{Crash, SICKNESS, TARGETS, Target, call, call_async};
use tokio::time::timeout;

const THREADS: usize = 4;
const TASKS: usize = 32;
const ALLOWED_GROWTH_KIB: u64 = 1024;

static STOP: AtomicBool = AtomicBool::new(false);

fn main() -> anyhow::Result<()> {
    let seconds = std::env::args().nth(1).and_then(|seconds| seconds.parse().ok());
    let length = secs(seconds.context("give the length in seconds, such as 300")?);
    let heard = Arc::new(AtomicU64::new(0));
    let counter = Arc::clone(&heard);
    let _subscription = registry().subscribe(move |transition| {
        counter.fetch_add(1, Relaxed);
        let _ = breaker(&transition.name).state();
    });

    let runtime = tokio::runtime::Runtime::new()?;
    let tasks: Vec<_> = (0..TASKS).map(|_| runtime.spawn(call_from_a_task())).collect();
    let threads: Vec<_> =
        (0..THREADS).map(|_| thread::spawn(call_from_short_lived_threads)).collect();
    operate(Instant::now() + length / 4);
    let warm = resident_kib()?;
    operate(Instant::now() + length * 3 / 4);
    let end = resident_kib()?;
    STOP.store(true, Relaxed);
    runtime.block_on(futures::future::try_join_all(tasks))?;
    ensure!(threads.into_iter().all(|thread| thread.join().is_ok()), "a thread panicked");

    SICKNESS.store(0, Relaxed);
    for target in &TARGETS {
        check_totals(target);
        check_recovery(target);
    }
    let transitions: u64 =
        TARGETS.iter().map(|target| breaker(target.name).snapshot().transitions.total()).sum();
    println!(
        "{transitions} transitions; {warm} KiB resident after warming up, {end} KiB at the end"
    );
    assert_eq!(heard.load(Relaxed), transitions, "listeners hear each transition once");
    ensure!(end <= warm + ALLOWED_GROWTH_KIB, "memory grew");
    Ok(())
}

fn any_target() -> &'static Target {
    &TARGETS[fastrand::usize(..TARGETS.len())]
}

/// Lets only the dependency's own panics pass.
fn expect_no_other_panic<T>(ended: thread::Result<T>) {
    assert!(ended.err().is_none_or(|panic| panic.is::<Crash>()), "the breaker panicked");
}

fn call_from_short_lived_threads() {
    while !STOP.load(Relaxed) {
        let calls =
            || (0..200).for_each(|_| expect_no_other_panic(catch_unwind(|| call(any_target()))));
        thread::spawn(calls).join().unwrap();
    }
}

async fn call_from_a_task() {
    while !STOP.load(Relaxed) {
        let target = any_target();
        if fastrand::u8(..50) == 0 {
            let _ = timeout(millis(2), breaker(target.name).ready()).await;
        }
        let patience = millis(if fastrand::u8(..4) == 0 { fastrand::u64(..3) } else { 100 });
        expect_no_other_panic(
            AssertUnwindSafe(timeout(patience, call_async(target))).catch_unwind().await,
        );
        tokio::task::yield_now().await;
    }
}

/// Changes the dependency's health and steers the breakers, while checking that no total falls.
fn operate(until: Instant) {
    while Instant::now() < until {
        let breaker = breaker(any_target().name);
        let before = totals(&breaker);
        match fastrand::u8(..12) {
            0 | 1 => breaker.reset(),
            2 => breaker.set_mode(Mode::ForcedOpen),
            3 => breaker.set_mode(Mode::ForcedClosed),
            4..=7 => breaker.set_mode(Mode::Auto),
            8 => drop(registry().snapshots()),
            9 if breaker.name() != "auto" => {
                let variable = format!("T_{}_PROBES", breaker.name().to_uppercase());
                let probes = fastrand::u8(1..4).to_string();
                registry()
                    .apply(Overrides::from_vars("T_", [(variable, probes)]).unwrap())
                    .unwrap();
            }
            _ => SICKNESS.store([0, 0, 5, 40, 100][fastrand::usize(..5)], Relaxed),
        }
        thread::sleep(millis(5));
        let after = totals(&breaker);
        assert!(
            before.iter().zip(&after).all(|(before, after)| before <= after),
            "{before:?} to {after:?}"
        );
    }
}

fn check_totals(target: &Target) {
    let seen = breaker(target.name).snapshot();
    let [calls, bodies, fallbacks] =
        [&target.calls, &target.bodies, &target.fallbacks].map(|count| count.load(Relaxed));
    println!(
        "{:>6}: {calls} calls, {} failed, {} cancelled, {} rejected, {} timed out, {} slow, {} retried",
        seen.name,
        seen.failures,
        seen.cancelled,
        seen.rejected,
        seen.timeouts,
        seen.slow,
        seen.retries,
    );
    assert_eq!((seen.in_flight, seen.queued), (0, 0), "a place leaked");
    assert_eq!(seen.fallbacks, fallbacks);
    assert!(seen.keys <= seen.settings.max_keys.into());
    // A retry or a hedge is an attempt but no call, and a call cancelled in the queue ran no body.
    if seen.retries + seen.hedges == 0 {
        assert_eq!(seen.calls, calls);
    }
    if seen.settings.max_wait.is_zero() {
        assert_eq!(seen.calls - seen.rejected, bodies);
    }
}

/// Only a forced mode is lifted: the rest must come back by itself, with every place free.
fn check_recovery(target: &Target) {
    let named = breaker(target.name);
    named.set_mode(Mode::Auto);
    for breaker in named.keyed_breakers().chain([named.clone()]) {
        eventually(|| breaker.call(|| Ok::<_, ()>(())).is_ok() && breaker.state() == State::Closed);
        let places = breaker.snapshot().settings.max_concurrent.unwrap_or(0);
        let permits: Vec<_> =
            (0..places).map(|_| breaker.try_acquire().expect("a place leaked")).collect();
        for permit in permits {
            permit.record(cb_core::Outcome::Success);
        }
    }
}

fn resident_kib() -> anyhow::Result<u64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.strip_suffix("kB"));
    Ok(resident.context("no VmRSS in /proc/self/status")?.trim().parse()?)
}
