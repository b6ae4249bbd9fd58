use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Barrier;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::thread;

use cb_core::{Breaker, CallError, Outcome, Policy, circuit_breaker};
use cb_tests::{Error, Script, breaker, eventually, play, totals};

#[test]
fn protected_calls_run_in_parallel() {
    #[circuit_breaker(failure_rate = "50%", slow_call = "1m")]
    fn meet(inside: &AtomicU32) -> Result<(), Error> {
        inside.fetch_add(1, Relaxed);
        eventually(|| inside.load(Relaxed) == 4);
        Ok(())
    }

    let inside = AtomicU32::new(0);
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| meet(&inside).unwrap());
        }
    });
}

#[test]
fn totals_are_exact_survive_thread_exit_and_never_fall() {
    let breaker = Breaker::builder("totals").threshold(u32::MAX).build().unwrap();
    let outcomes = "SSSSSSSSFI".repeat(200);
    thread::scope(|scope| {
        let mut before = [0; 5];
        for _ in 0..32 {
            scope.spawn(|| play(&breaker, &outcomes));
            breaker.reset();
            let after = totals(&breaker);
            assert!(before.iter().zip(&after).all(|(before, after)| before <= after));
            before = after;
        }
    });
    assert_eq!(totals(&breaker), [51_200, 6_400, 6_400, 0, 0]);
}

#[test]
fn totals_are_exact_on_a_key_and_with_hundreds_of_live_threads() {
    let named = Breaker::builder("crowd").build().unwrap();
    let (keyed, all_alive) = (named.keyed("key"), Barrier::new(300));
    thread::scope(|scope| {
        for _ in 0..300 {
            scope.spawn(|| {
                for _ in 0..2 {
                    play(&named, &"S".repeat(200));
                    play(&keyed, &"S".repeat(200));
                    all_alive.wait();
                }
            });
        }
    });
    play(&keyed, &"S".repeat(100_000));
    assert_eq!([totals(&keyed)[0], totals(&named)[0]], [220_000, 340_000]);
}

#[test]
fn no_lock_is_held_while_a_body_classifier_or_fallback_runs() {
    let breaker = Breaker::builder("reentrant").threshold(2).max_concurrent(1).build().unwrap();
    let looks: &AtomicU32 = Box::leak(Box::default());
    let handle: &Breaker = Box::leak(Box::new(breaker.clone()));
    let look = move || {
        drop((handle.snapshot(), handle.keyed("other")));
        looks.fetch_add(1, Relaxed);
    };
    let policy = Policy::builder(breaker.clone())
        .retries(1)
        .classify(move |_: &Result<(), ()>| (look(), Outcome::Failure).1)
        .retry_if(move |_: CallError<&()>| (look(), false).1)
        .fallback_on(cb_core::FallbackOn::Failure);
    let body = || {
        look();
        Ok(())
    };
    policy.build().unwrap().call_or_else(body, |_| body()).unwrap();
    assert_eq!(looks.load(Relaxed), 4);
}

#[circuit_breaker(name = "threads.exit", max_concurrent = 8, retries = 1, backoff = "1ms")]
fn flush(script: &Script) -> Result<usize, Error> {
    script.answer()
}

/// Runs `work` on a thread that calls `last_words` from a thread-local's destructor. Locals are
/// destroyed in reverse, so any that `work` makes are gone by then.
fn on_exit(work: fn(), last_words: impl FnOnce() + Send + 'static) {
    struct Last(Option<Box<dyn FnOnce()>>);

    impl Drop for Last {
        fn drop(&mut self) {
            // A panic out of this destructor would abort every other test too.
            let _ = catch_unwind(AssertUnwindSafe(self.0.take().unwrap()));
        }
    }

    thread_local!(static LAST: RefCell<Option<Last>> = const { RefCell::new(None) });
    let thread = thread::spawn(move || {
        LAST.set(Some(Last(Some(Box::new(last_words)))));
        work();
    });
    thread.join().unwrap();
}

#[test]
fn calls_from_a_thread_local_destructor_are_counted() {
    let last_words = || assert_eq!(flush(&Script::new("FS")), Ok(2));
    on_exit(|| (), last_words);
    on_exit(|| drop([(); 2].map(|()| flush(&Script::new("S")))), last_words);
    assert_eq!(totals(&breaker("threads.exit")), [4, 2, 0, 0, 0]);
}

#[test]
fn a_key_can_be_made_and_found_from_a_thread_local_destructor() {
    fn call() {
        let keyed = Breaker::builder("threads.exit.keyed").register().unwrap().keyed("eu");
        keyed.call(|| Ok::<_, Error>(())).unwrap();
    }

    on_exit(|| (), call);
    on_exit(|| (), call);
    on_exit(call, call);
    assert_eq!(totals(&breaker("threads.exit.keyed")), [4, 0, 0, 0, 0]);
}

#[test]
fn a_threads_first_call_may_come_from_a_destructor_after_it_has_used_tracing() {
    let breaker = Breaker::builder("exit").build().unwrap();
    let (handle, (sender, receiver)) = (breaker.clone(), std::sync::mpsc::channel());
    let enter_a_span = || {
        tracing::subscriber::with_default(tracing_subscriber::registry(), || {
            tracing::error_span!("work").in_scope(|| ());
        });
    };
    on_exit(enter_a_span, move || sender.send(handle.call(|| Ok::<_, Error>(7))).unwrap());
    assert_eq!((receiver.try_recv(), totals(&breaker)), (Ok(Ok(7)), [1, 0, 0, 0, 0]));
}
