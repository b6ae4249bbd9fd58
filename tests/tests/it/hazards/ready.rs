use std::pin::pin;

use cb_core::{Breaker, Mode, Outcome, State};
use cb_tests::{Error, millis, now, paused, play, poll, secs, totals};
use futures::future::join_all;
use tokio::join;
use tokio::time::{Instant, advance, sleep};

#[test]
fn it_waits_out_the_cooldown_and_takes_no_probe_slot() {
    paused(async {
        let jobs = Breaker::builder("jobs").threshold(1).cooldown(secs(30)).build().unwrap();
        now(jobs.ready());
        play(&jobs, "F");
        let started = Instant::now();
        join!(jobs.ready(), jobs.ready());
        assert_eq!((started.elapsed(), jobs.state()), (secs(30), State::HalfOpen));
        play(&jobs, "S");
        assert_eq!(totals(&jobs), [1, 1, 0, 0, 0]);
    });
}

#[test]
fn it_ends_as_soon_as_a_probe_slot_is_free_or_an_operator_closes_the_circuit() {
    paused(async {
        let jobs = Breaker::builder("jobs").threshold(1).cooldown(secs(30)).build().unwrap();
        play(&jobs, "F");
        advance(secs(30)).await;
        let (probe, mut ready) = (jobs.try_acquire().unwrap(), pin!(jobs.ready()));
        assert!(poll(ready.as_mut()).is_pending());
        probe.record(Outcome::Ignore);
        assert!(poll(ready).is_ready());

        jobs.set_mode(Mode::ForcedOpen);
        let mut ready = pin!(jobs.ready());
        assert!(poll(ready.as_mut()).is_pending());
        jobs.reset();
        assert!(poll(ready).is_ready());
    });
}

#[test]
fn a_waiting_worker_holds_no_place() {
    paused(async {
        let jobs = Breaker::builder("jobs").max_concurrent(1).build().unwrap();
        let (place, mut ready) = (jobs.try_acquire().unwrap(), pin!(jobs.ready()));
        assert!(poll(ready.as_mut()).is_pending());
        place.record(Outcome::Success);
        play(&jobs, "S");
        assert!(poll(ready).is_ready());
    });
}

#[test]
fn workers_that_wait_for_one_place_all_get_their_turn() {
    paused(async {
        let jobs = Breaker::builder("jobs").max_concurrent(1).build().unwrap();
        let job = async || {
            sleep(millis(10)).await;
            Ok::<_, Error>(())
        };
        let worker = async |()| {
            for _ in 0..100 {
                jobs.ready().await;
                if jobs.call_async(job()).await.is_ok() {
                    return;
                }
            }
        };
        join_all([(); 3].map(worker)).await;
        assert_eq!(jobs.snapshot().successes, 3);
    });
}
