//! Runs each contender of a case, on criterion or under an allocation counter.

use std::hint::black_box;
use std::num::NonZero;
use std::pin::{Pin, pin};
use std::sync::Barrier;
use std::task::{Context, Poll, Waker};
use std::thread;
use std::time::{Duration, Instant};

use criterion::{Criterion, SamplingMode};
use tokio::runtime::{Builder, Runtime};

use crate::report::{self, Row, Side};

/// Counts the allocations that a closure makes.
type Counter = fn(&mut dyn FnMut()) -> u64;

enum Mode {
    Time(Box<Criterion>),
    Allocations(Counter),
}

/// One run over a set of cases.
pub struct Bench {
    mode: Mode,
    runtime: Runtime,
    rows: Vec<Row>,
}

impl Bench {
    /// Times every contender. The command line is criterion's, so a filter picks cases.
    #[must_use]
    pub fn timed() -> Self {
        let criterion = Criterion::default()
            .warm_up_time(Duration::from_millis(100))
            .measurement_time(Duration::from_millis(600))
            .sample_size(20)
            .nresamples(2000);
        Self::new(Mode::Time(Box::new(criterion.configure_from_args())))
    }

    /// Panics if a call of ours allocates, once it is warm.
    #[must_use]
    pub fn forbidding_allocations(counter: Counter) -> Self {
        Self::new(Mode::Allocations(counter))
    }

    fn new(mode: Mode) -> Self {
        let runtime = Builder::new_current_thread().enable_time().build().expect("a runtime");
        Self { mode, runtime, rows: Vec::new() }
    }

    /// The runtime that every contender runs inside.
    #[must_use]
    pub fn runtime(&self) -> tokio::runtime::Handle {
        self.runtime.handle().clone()
    }

    /// Starts a case that runs on `threads` threads at once.
    pub fn case(&mut self, name: &str, threads: u32) -> Case<'_> {
        let name =
            if threads == 1 { name.to_owned() } else { format!("{name}, {threads} threads") };
        Case { bench: self, name, threads, may_allocate: false }
    }

    /// Prints each of our figures beside the fastest peer's.
    pub fn report(&self) {
        report::print(&self.rows);
    }
}

/// Contenders that do the same work. Each is a function that makes a thread's caller. A caller takes
/// the call's number, and returns whether the call had the intended outcome.
pub struct Case<'a> {
    bench: &'a mut Bench,
    name: String,
    threads: u32,
    may_allocate: bool,
}

impl Case<'_> {
    /// Says whether our side of this case is known to allocate.
    #[must_use]
    pub fn allocating(self, may_allocate: bool) -> Self {
        Self { may_allocate, ..self }
    }

    /// Adds one of cb's ways in.
    pub fn ours<C: FnMut(u64) -> bool>(
        &mut self,
        name: &str,
        caller: impl Fn() -> C + Sync,
    ) -> &mut Self {
        self.add(Side::Ours, name, &caller)
    }

    /// Adds another library.
    pub fn peer<C: FnMut(u64) -> bool>(
        &mut self,
        name: &str,
        caller: impl Fn() -> C + Sync,
    ) -> &mut Self {
        self.add(Side::Peer, name, &caller)
    }

    /// Adds work that is timed for its own sake: a bare call, or a read that may allocate.
    pub fn aside<C: FnMut(u64) -> bool>(
        &mut self,
        name: &str,
        caller: impl Fn() -> C + Sync,
    ) -> &mut Self {
        self.add(Side::Aside, name, &caller)
    }

    fn add<C: FnMut(u64) -> bool>(
        &mut self,
        side: Side,
        name: &str,
        caller: &(impl Fn() -> C + Sync),
    ) -> &mut Self {
        let Bench { mode, runtime, rows } = &mut *self.bench;
        let _runtime = runtime.enter();
        match mode {
            Mode::Allocations(count) if side == Side::Ours && !self.may_allocate => {
                let mut call = caller();
                run(&mut call, 20_000);
                assert_eq!(
                    count(&mut || run(&mut call, 20_000)),
                    0,
                    "{}: {name} allocates",
                    self.name
                );
                println!("{}: {name}: no allocation", self.name);
            }
            Mode::Allocations(_) => {}
            Mode::Time(criterion) => {
                let mut samples = Vec::new();
                let mut group = criterion.benchmark_group(&self.name);
                group.sampling_mode(SamplingMode::Flat).bench_function(name, |bencher| {
                    bencher.iter_custom(|calls| {
                        // Starting threads would be most of a shorter run.
                        let made = if self.threads > 1 { calls.max(200_000) } else { calls };
                        let elapsed = time(runtime, self.threads, made, caller);
                        #[expect(clippy::cast_precision_loss, reason = "far fewer than 2^52 calls")]
                        let elapsed = elapsed.mul_f64(calls as f64 / made as f64);
                        samples.push((calls, elapsed));
                        elapsed
                    });
                });
                rows.extend(Row::new(&self.name, name, side, &samples));
            }
        }
        self
    }
}

#[inline(never)]
fn run(call: &mut impl FnMut(u64) -> bool, calls: u64) {
    let intended: u64 = (0..calls).map(|number| u64::from(call(black_box(number)))).sum();
    assert_eq!(intended, calls, "some calls did not have the intended outcome");
}

/// The time for which one core was busy with `calls` calls, while the other threads made theirs.
fn time<C: FnMut(u64) -> bool>(
    runtime: &Runtime,
    threads: u32,
    calls: u64,
    caller: &(impl Fn() -> C + Sync),
) -> Duration {
    let barrier = Barrier::new(threads as usize);
    let work = || {
        let _runtime = runtime.enter();
        let mut call = caller();
        barrier.wait();
        let started = Instant::now();
        run(&mut call, calls);
        (started, Instant::now())
    };
    let (started, ended) = thread::scope(|scope| {
        let others: Vec<_> = (1..threads).map(|_| scope.spawn(work)).collect();
        let own = work();
        let spans = others.into_iter().map(|other| other.join().expect("a caller panicked"));
        spans.fold(own, |all, one| (all.0.min(one.0), all.1.max(one.1)))
    });
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    (ended - started) * threads.min(u32::try_from(cores).unwrap_or(u32::MAX)) / threads
}

/// Polls `future` as an executor does a task: in memory, and through pointers that the optimizer
/// cannot follow.
#[inline]
pub fn drive<T>(future: impl Future<Output = T>) -> T {
    #[inline(never)]
    fn poll<T>(mut task: Pin<&mut dyn Future<Output = T>>) -> T {
        let mut cx = Context::from_waker(black_box(Waker::noop()));
        loop {
            if let Poll::Ready(output) = task.as_mut().poll(&mut cx) {
                return output;
            }
        }
    }

    let task: Pin<&mut dyn Future<Output = T>> = pin!(future);
    poll(black_box(task))
}

/// Whether a task that makes `call` and awaits it succeeds.
#[inline]
pub fn task<F: Future<Output = Result<T, E>>, T, E>(call: impl FnOnce() -> F) -> bool {
    drive(async { call().await.is_ok() })
}
