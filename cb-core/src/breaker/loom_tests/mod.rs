//! The shell under every interleaving that loom can make with a few preemptions.
//!
//! ```text
//! RUSTFLAGS="--cfg cb_loom" cargo test -p cb-core --lib --no-default-features --target-dir target/loom loom
//! ```
//!
//! Loom replays each schedule, so nothing may depend on the clock: every duration here has either
//! certainly passed or certainly not.

#[cfg(test)]
mod bulkhead;
#[cfg(test)]
mod circuit;
pub(super) mod primitives;

/// Runs `test` under each schedule.
#[cfg(test)]
fn explore(test: fn()) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound.get_or_insert(3);
    model.max_branches = 10_000;
    model.check(move || spawn(test).join().unwrap());
}

/// Loom's own stacks are too small for a debug build.
#[cfg(test)]
fn spawn<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> loom::thread::JoinHandle<T> {
    loom::thread::Builder::new().stack_size(1 << 15).spawn(work).unwrap()
}

/// Runs two things at once.
#[cfg(test)]
fn race<A: Send + 'static, B>(
    other: impl FnOnce() -> A + Send + 'static,
    own: impl FnOnce() -> B,
) -> (A, B) {
    let other = spawn(other);
    let own = own();
    (other.join().unwrap(), own)
}
