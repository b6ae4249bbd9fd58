use std::pin::pin;

use cb_core::{Breaker, Mode, Outcome, State};
use cb_tests::{now, paused, play, poll, secs, totals};
use tokio::join;
use tokio::time::{Instant, advance};

#[test]
fn it_waits_out_the_cooldown_and_takes_no_probe_slot() {
    paused(async {
        let jobs = Breaker::builder("jobs").threshold(1).build().unwrap();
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
        let jobs = Breaker::builder("jobs").threshold(1).build().unwrap();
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
