//! Common settings under real-looking load, each beside no breaker at all. Where the dependency
//! works, a breaker must serve at least 90% of what is served without one.

use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use cb_core::testing::sandbox;
use cb_core::{Outcome, State, circuit_breaker};
use cb_tests::{Error, millis, secs, snapshot};
use fastrand::Rng;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until, timeout};

/// How a server behaves. The default answers every call at once.
#[derive(Clone, Default)]
struct Habits {
    latency: Duration,
    errors: f64,
    /// It sheds a call that finds so many in progress.
    workers: Option<usize>,
    /// It declines the calls beyond so many in each second.
    quota: Option<u32>,
    down: Range<Duration>,
    hung: Range<Duration>,
}

struct Server {
    habits: Habits,
    started: Instant,
    workers: Semaphore,
    rng: Mutex<Rng>,
    /// The current second, and its calls.
    used: Mutex<(u64, u32)>,
}

impl Server {
    fn new(habits: &Habits) -> Arc<Self> {
        Arc::new(Self {
            habits: habits.clone(),
            started: Instant::now(),
            workers: Semaphore::new(habits.workers.unwrap_or(Semaphore::MAX_PERMITS)),
            rng: Mutex::new(Rng::with_seed(1)),
            used: Mutex::default(),
        })
    }

    async fn answer(self: Arc<Self>) -> Result<(), Error> {
        let (habits, now) = (&self.habits, self.started.elapsed());
        sleep(millis(1)).await;
        if habits.hung.contains(&now) {
            std::future::pending::<()>().await;
        }
        if habits.quota.is_some_and(|quota| self.count(now) > quota) {
            return Err(Error::Declined);
        }
        let worker = self.workers.try_acquire().ok().filter(|_| !habits.down.contains(&now));
        let _busy = worker.ok_or(Error::Down)?;
        let [spread, luck] = [(); 2].map(|()| self.rng.lock().unwrap().f64());
        sleep(habits.latency.mul_f64(0.5 + spread)).await;
        if luck < habits.errors { Err(Error::Down) } else { Ok(()) }
    }

    fn count(&self, now: Duration) -> u32 {
        let mut used = self.used.lock().unwrap();
        *used = (now.as_secs(), if used.0 == now.as_secs() { used.1 + 1 } else { 1 });
        used.1
    }
}

/// Calls at random times, at each rate for its length, and counts the good answers.
async fn served<F>(
    habits: &Habits,
    traffic: &[(f64, Duration)],
    call: impl Fn(Arc<Server>) -> F,
) -> usize
where
    F: Future<Output = Result<(), Error>> + Send + 'static,
{
    let (server, mut calls) = (Server::new(habits), JoinSet::new());
    let (mut rng, mut next) = (Rng::with_seed(2), Instant::now());
    for &(rate, length) in traffic {
        let end = next + length;
        while next < end {
            sleep_until(next).await;
            next += Duration::from_secs_f64(-(1.0 - rng.f64()).ln() / rate);
            calls.spawn(call(Arc::clone(&server)));
        }
    }
    calls.join_all().await.into_iter().flatten().count()
}

async fn assert_keeps_up<F>(
    habits: &Habits,
    traffic: &[(f64, Duration)],
    call: impl Fn(Arc<Server>) -> F,
) where
    F: Future<Output = Result<(), Error>> + Send + 'static,
{
    let _sandbox = sandbox();
    // For the jitter of retries.
    fastrand::seed(3);
    let (with, without) =
        (served(habits, traffic, call).await, served(habits, traffic, Server::answer).await);
    assert!(
        without > 0 && with * 10 >= without * 9,
        "{with} served, and {without} with no breaker"
    );
}

/// Takes 400 calls a second, and sheds the rest.
fn shedding() -> Habits {
    Habits { latency: millis(50), workers: Some(20), ..Habits::default() }
}

#[circuit_breaker(name = "load-bare")]
async fn bare(server: Arc<Server>) -> Result<(), Error> {
    server.answer().await
}

#[circuit_breaker(name = "load-rate", failure_rate = "50%")]
async fn with_rate(server: Arc<Server>) -> Result<(), Error> {
    server.answer().await
}

#[tokio::test(start_paused = true)]
async fn scattered_errors_are_left_alone() {
    let habits = Habits { latency: millis(20), errors: 0.1, ..Habits::default() };
    assert_keeps_up(&habits, &[(1000.0, secs(15))], bare).await;
}

#[tokio::test(start_paused = true)]
async fn a_server_that_sheds_load_is_kept_busy() {
    assert_keeps_up(&shedding(), &[(500.0, secs(20))], bare).await;
}

#[tokio::test(start_paused = true)]
async fn a_server_that_sheds_load_is_busy_again_after_a_blip() {
    let habits = Habits { down: secs(5)..secs(6), ..shedding() };
    assert_keeps_up(&habits, &[(500.0, secs(30))], bare).await;
    assert_keeps_up(&habits, &[(500.0, secs(30))], with_rate).await;
}

#[tokio::test(start_paused = true)]
async fn retries_do_not_tip_a_server_that_sheds_load_into_an_outage() {
    #[circuit_breaker(retries = 3)]
    async fn retried(server: Arc<Server>) -> Result<(), Error> {
        server.answer().await
    }

    #[circuit_breaker(failure_rate = "50%", retries = 3)]
    async fn retried_with_rate(server: Arc<Server>) -> Result<(), Error> {
        server.answer().await
    }

    assert_keeps_up(&shedding(), &[(500.0, secs(30))], retried).await;
    assert_keeps_up(&shedding(), &[(500.0, secs(30))], retried_with_rate).await;
}

#[tokio::test(start_paused = true)]
async fn a_hang_opens_the_circuit_although_callers_leave_early() {
    async fn leave_early(call: impl Future<Output = Result<(), Error>>) -> Result<(), Error> {
        timeout(millis(300), call).await.unwrap_or(Err(Error::Down))
    }

    for hangs_at in [secs(0), secs(5)] {
        let _sandbox = sandbox();
        let habits =
            Habits { latency: millis(20), hung: hangs_at..Duration::MAX, ..Habits::default() };
        let traffic = [(100.0, hangs_at + secs(10))];
        served(&habits, &traffic, |server| leave_early(bare(server))).await;
        served(&habits, &traffic, |server| leave_early(with_rate(server))).await;
        for name in ["load-bare", "load-rate"] {
            let rejected = snapshot(name).rejected;
            assert!(rejected > 750, "{name} rejected {rejected} of 1,000 after {hangs_at:?}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn callers_who_leave_a_slow_but_healthy_call_do_not_open_the_circuit() {
    #[circuit_breaker(name = "load-patient", timeout = "60s")]
    async fn patient(server: Arc<Server>) -> Result<(), Error> {
        server.answer().await
    }

    let habits = Habits { latency: secs(5), ..Habits::default() };
    for warm_up in [secs(0), secs(60)] {
        let _sandbox = sandbox();
        served(&habits, &[(1.0, warm_up)], patient).await;
        for _ in 0..5 {
            timeout(millis(1500), patient(Server::new(&habits))).await.unwrap_err();
        }
        assert_eq!(snapshot("load-patient").state, State::Closed);
        assert_eq!(patient(Server::new(&habits)).await, Ok(()));
    }
}

#[tokio::test(start_paused = true)]
async fn a_quota_that_asks_for_a_wait_is_used_up() {
    fn hint(result: &Result<(), Error>) -> Outcome {
        if result.is_ok() { Outcome::Success } else { Outcome::RetryAfter(secs(1)) }
    }
    #[circuit_breaker(classify = hint)]
    async fn hinted(server: Arc<Server>) -> Result<(), Error> {
        server.answer().await
    }

    let habits = Habits { latency: millis(20), quota: Some(20), ..Habits::default() };
    assert_keeps_up(&habits, &[(25.0, secs(300))], hinted).await;
}

#[tokio::test(start_paused = true)]
async fn four_times_the_usual_traffic_is_served() {
    let habits = Habits { latency: millis(200), ..Habits::default() };
    assert_keeps_up(&habits, &[(200.0, secs(10)), (800.0, secs(10))], bare).await;
}
