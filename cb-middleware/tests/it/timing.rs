//! Deadlines, queues and backoff, through the layer and the middleware alike.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use cb_core::testing::sandbox;
use cb_core::{Breaker, ErrorKind, RetryCounts, State};
use cb_middleware::{BreakerLayer, BreakerMiddleware};
use futures_util::future::join_all;
use tokio::time::{Instant, sleep};

use crate::support::{COOLDOWN, MILLI, NEVER, Order, SECOND, breaker, counts};
use crate::ways::{Mock, Options, WAYS, status};

fn one_at_a_time(threshold: u32, max_wait: std::time::Duration) -> Breaker {
    let builder = Breaker::builder("backend").threshold(threshold).cooldown(COOLDOWN);
    builder.max_concurrent(1).max_wait(max_wait).build().unwrap()
}

#[tokio::test(start_paused = true)]
async fn time_in_our_own_queue_opens_no_healthy_circuit() {
    let _sandbox = sandbox();
    for way in WAYS {
        let mut successes = Vec::new();
        for deadline in [None, Some(SECOND)] {
            let backend = one_at_a_time(5, SECOND);
            let server = Mock::scripted(&[(200, 100 * MILLI)]);
            let client = way.mocked(&backend, Options { deadline, ..Options::default() }, &server);
            let mut calls = Vec::new();
            for _ in 0..400 {
                calls.push(tokio::spawn(client.ask()));
                sleep(50 * MILLI).await;
            }
            join_all(calls).await;

            assert_eq!((backend.state(), backend.snapshot().failures), (State::Closed, 0));
            successes.push(backend.snapshot().successes);
        }
        assert!(successes[1] * 10 >= successes[0] * 9, "{way:?} served {successes:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn timed_out_request_is_dropped_while_it_still_has_its_place() {
    struct NotesPlaces(Breaker, Arc<Mutex<Vec<u64>>>);

    impl Drop for NotesPlaces {
        fn drop(&mut self) {
            self.1.lock().unwrap().push(self.0.snapshot().in_flight);
        }
    }

    let _sandbox = sandbox();
    for (way, retries) in WAYS.into_iter().flat_map(|way| [(way, None), (way, Some(1))]) {
        let (backend, noted) = (one_at_a_time(9, SECOND), Arc::default());
        let shared = (backend.clone(), Arc::clone(&noted));
        let server = Mock::new(move |_| {
            let request = NotesPlaces(shared.0.clone(), Arc::clone(&shared.1));
            async move {
                let _alive = request;
                std::future::pending().await
            }
        });
        let options = Options { timeout: Some(SECOND), retries, ..Options::default() };

        // The future is kept, as a `select!` would keep it.
        let mut call = way.mocked(&backend, options, &server).ask();
        assert_eq!((&mut call).await, Err(ErrorKind::TimedOut));

        assert_eq!(*noted.lock().unwrap(), vec![1; server.hits.get()], "{way:?}");
        assert_eq!(backend.snapshot().in_flight, 0);
    }
}

#[tokio::test(start_paused = true)]
async fn queued_callers_are_rejected_as_soon_as_the_circuit_opens() {
    let _sandbox = sandbox();
    for way in WAYS {
        let builder = Breaker::builder("backend").threshold(1).cooldown(COOLDOWN);
        let backend = builder.max_concurrent(2).max_wait(20 * SECOND).build().unwrap();
        let server = Mock::scripted(&[(200, NEVER), (500, SECOND)]);
        let client = way.mocked(&backend, Options::default(), &server);
        let (hung, started) = (tokio::spawn(client.ask()), Instant::now());
        tokio::task::yield_now().await;

        let answers = join_all((0..4).map(|_| client.ask())).await;

        let rejected = Err(ErrorKind::Open);
        assert_eq!(answers, [Ok(500), rejected, rejected, rejected], "{way:?}");
        assert_eq!(started.elapsed(), SECOND);
        hung.abort();
    }
}

#[tokio::test(start_paused = true)]
async fn service_that_blocks_past_its_timeout_is_a_failure_though_it_answers() {
    for way in WAYS {
        let sandbox = Arc::new(sandbox());
        let (backend, clock) = (breaker(1), Arc::clone(&sandbox));
        let server = Mock::new(move |_| {
            clock.advance(2 * SECOND);
            async { http::Response::new("late".into()) }
        });
        let options = Options { timeout: Some(SECOND), ..Options::default() };

        assert_eq!(way.mocked(&backend, options, &server).ask().await, Ok(200));

        assert_eq!((backend.state(), counts(&backend)), (State::Open, [0, 1, 0]), "{way:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn callers_with_the_same_retry_after_come_back_spread_out_and_never_early() {
    let _sandbox = sandbox();
    for way in WAYS {
        let server = Mock::new(async |number| {
            let mut response = status(if number < 100 { 429 } else { 200 });
            response.headers_mut().insert("retry-after", 2.into());
            response
        });
        let options = Options { retries: Some(1), ..Options::default() };
        let (client, started) = (way.mocked(&breaker(999), options, &server), Instant::now());

        let calls = (0..100).map(|_| async {
            assert_eq!(client.ask().await, Ok(200));
            started.elapsed()
        });
        let times = BTreeSet::from_iter(join_all(calls).await);

        assert!(times.len() > 50 && times.first() >= Some(&(2 * SECOND)), "{way:?}: {times:?}");
    }
}

#[test]
fn full_bulkhead_rejects_on_a_runtime_with_no_timer() {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    for way in WAYS {
        let server = Mock::new(|_| std::future::pending());
        let client = way.mocked(&one_at_a_time(9, SECOND), Options::default(), &server);

        let answer = runtime.block_on(async {
            tokio::select! { biased; answer = client.ask() => answer, answer = client.ask() => answer }
        });

        assert_eq!(answer, Err(ErrorKind::Saturated), "{way:?}");
    }
}

#[test]
fn retry_options_are_refused_without_retries() {
    let layer = || BreakerLayer::<Order, (), ()>::builder(breaker(1));
    let middleware = || BreakerMiddleware::builder(breaker(1));
    let errors = [
        layer().retry_counts(RetryCounts::Calls).build().unwrap_err(),
        layer().backoff(SECOND).build().unwrap_err(),
        middleware().retry_counts(RetryCounts::Calls).build().unwrap_err(),
        middleware().max_backoff(SECOND).build().unwrap_err(),
    ];
    for error in errors {
        assert!(error.to_string().contains("needs `retries`"), "{error}");
    }
}
