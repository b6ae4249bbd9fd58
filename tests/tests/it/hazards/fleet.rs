//! A shared breaker, with the test playing its fleet.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use cb_core::fleet::{Command, Confirm, EndedProbe, Fleet, News, Order};
use cb_core::testing::sandbox;
use cb_core::{Breaker, Builder, CallError, Mode, Outcome, Reason, State};
use cb_tests::{millis, play, secs};

#[derive(Default)]
pub struct Listening(Mutex<Vec<News>>);

impl Fleet for Listening {
    fn notify(&self, news: News) {
        self.0.lock().unwrap().push(news);
    }

    fn keyed(&self, _: &str) -> Arc<dyn Fleet> {
        Arc::<Self>::default()
    }

    fn steer(&self, _: Command, _: Option<Confirm>) {}

    fn is_running(&self) -> bool {
        true
    }
}

pub fn share(builder: Builder) -> (Breaker, Arc<Listening>) {
    let (breaker, fleet) = (builder.build().unwrap(), Arc::<Listening>::default());
    breaker.share(Some(fleet.clone()));
    breaker.follow(Order::InSync(true));
    (breaker, fleet)
}

fn shared() -> (Breaker, Arc<Listening>) {
    share(Breaker::builder("shared").threshold(5).probes(2))
}

fn leases(breaker: &Breaker) -> Vec<u64> {
    breaker.take_report().unwrap().leases
}

#[tokio::test(start_paused = true)]
async fn calls_are_reported_once_with_their_times_and_each_kind_of_news_once() {
    let sandbox = sandbox();
    let (breaker, fleet) = shared();
    play(&breaker, "SSF S FFI");
    sandbox.advance(millis(300));
    play(&breaker, "F");
    let report = breaker.take_report().unwrap();
    let groups =
        report.calls.iter().map(|calls| (report.now - calls.at, calls.count, calls.failures));
    assert_eq!(groups.collect::<Vec<_>>(), [(300, 4, 1), (300, 2, 2), (0, 1, 1)]);
    assert_eq!(*fleet.0.lock().unwrap(), [News::Success, News::Failure]);
    assert!(breaker.take_report().unwrap().calls.is_empty());
}

#[tokio::test(start_paused = true)]
async fn the_fleet_opens_and_closes_the_circuit_and_sets_its_time_left() {
    let sandbox = sandbox();
    let (breaker, _) = shared();
    breaker.follow(Order::Open(secs(7)));
    assert_eq!(
        (breaker.retry_after(), breaker.snapshot().last_trip),
        (Some(secs(7)), Some(Reason::Fleet))
    );
    sandbox.advance(secs(7));
    breaker.follow(Order::Open(Duration::ZERO));
    assert_eq!((breaker.state(), breaker.snapshot().transitions.total()), (State::HalfOpen, 2));
    breaker.follow(Order::Open(secs(3)));
    assert_eq!(breaker.retry_after(), Some(secs(3)));
    breaker.follow(Order::Close);
    assert_eq!(breaker.state(), State::Closed);

    play(&breaker, "FF");
    breaker.follow(Order::Close);
    assert_eq!(breaker.snapshot().consecutive_failures, 2, "a closed circuit keeps its evidence");
    breaker.follow(Order::Open(Duration::ZERO));
    assert_eq!(breaker.state(), State::HalfOpen);
}

#[test]
fn a_forced_circuit_does_not_follow_the_fleet() {
    let (breaker, _) = shared();
    breaker.set_mode(Mode::ForcedClosed);
    breaker.follow(Order::Open(secs(7)));
    assert_eq!(breaker.state(), State::Closed);
    breaker.set_mode(Mode::ForcedOpen);
    breaker.follow(Order::Close);
    assert_eq!(breaker.state(), State::Open);
}

#[tokio::test(start_paused = true)]
async fn a_probe_waits_for_its_lease_and_reports_under_it() {
    let _sandbox = sandbox();
    let (breaker, _) = shared();
    breaker.follow(Order::Open(Duration::ZERO));
    let grant = async {
        assert!(breaker.take_report().unwrap().wants_lease);
        assert!(breaker.try_acquire().is_err(), "only one call waits");
        tokio::time::sleep(millis(49)).await;
        breaker.follow(Order::Lease(8));
    };
    let (probe, ()) =
        tokio::join!(biased; breaker.call_async(async { Ok::<_, ()>(leases(&breaker)) }), grant);
    assert_eq!(probe, Ok(vec![8]));
    let ended = breaker.take_report().unwrap().probes;
    assert_eq!(ended, [EndedProbe { lease: 8, outcome: Outcome::Success, took: Duration::ZERO }]);
}

#[tokio::test(start_paused = true)]
async fn with_no_answer_a_probe_gives_up_after_50_ms_and_once_cut_off_needs_no_lease() {
    let _sandbox = sandbox();
    let (breaker, _) = shared();
    breaker.follow(Order::Open(Duration::ZERO));
    let started = tokio::time::Instant::now();
    assert!(breaker.call_async(async { Ok::<_, ()>(()) }).await.unwrap_err().is_rejection());
    assert_eq!((started.elapsed(), breaker.snapshot().rejected), (millis(50), 1));
    breaker.follow(Order::InSync(false));
    play(&breaker, "S");
    assert_eq!(breaker.state(), State::Closed);
}

#[tokio::test(start_paused = true)]
async fn a_lease_is_given_up_when_its_probe_hangs_or_never_comes() {
    let sandbox = sandbox();
    let (breaker, _) = shared();
    breaker.follow(Order::Open(Duration::ZERO));
    let probe = |lease| {
        breaker.follow(Order::Lease(lease));
        breaker.try_acquire().unwrap()
    };
    let _first = probe(1);
    sandbox.advance(secs(10));
    let _second = probe(2);
    breaker.follow(Order::Lease(3));
    assert_eq!(leases(&breaker), [1, 2, 3]);
    sandbox.advance(secs(20));
    assert_eq!(leases(&breaker), [2]);

    breaker.follow(Order::Open(Duration::from_nanos(1)));
    sandbox.advance(secs(1));
    assert!(leases(&breaker).is_empty());
}

#[test]
fn a_fleet_that_panics_costs_no_caller_its_result_or_its_place() {
    let breaker = Breaker::builder("shared").max_concurrent(1).build().unwrap();
    let fleet = Arc::<Listening>::default();
    std::panic::catch_unwind(|| panic!("poisons {:?}", fleet.0.lock())).unwrap_err();
    breaker.share(Some(fleet));
    for _ in 0..2 {
        assert_eq!(breaker.call(|| Err::<(), _>(7)), Err(CallError::Inner(7)));
        assert_eq!(breaker.call(|| Ok::<_, ()>(7)), Ok(7));
    }
    assert_eq!(cb_tests::totals(&breaker), [2, 2, 0, 0, 0]);
}
