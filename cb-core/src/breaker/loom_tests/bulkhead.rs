use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Wake, Waker};

use loom::sync::Notify;
use loom::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::{explore, race};
use crate::admission::bulkhead::Bulkhead;

/// One place, taken, and a count that loses an update unless the place orders its holders.
fn full() -> Arc<(Bulkhead, AtomicU32)> {
    let bulkhead = Bulkhead::default();
    bulkhead.resize(Some(1));
    assert!(enter(&bulkhead));
    Arc::new((bulkhead, AtomicU32::new(0)))
}

/// Takes a place if there is one, and keeps it.
fn enter(bulkhead: &Bulkhead) -> bool {
    bulkhead.try_enter().map(std::mem::forget).is_some()
}

fn work_and_leave((bulkhead, work): &(Bulkhead, AtomicU32)) {
    work.store(work.load(Relaxed) + 1, Relaxed);
    bulkhead.leave();
}

fn assert_both_are_done((bulkhead, work): &(Bulkhead, AtomicU32)) {
    assert_eq!(work.load(Relaxed), 2);
    assert_eq!((bulkhead.in_flight(), bulkhead.queued()), (0, 0));
    assert_eq!([enter(bulkhead), enter(bulkhead)], [true, false]);
}

/// Waits for a place, and keeps it. A lost wake-up ends in loom's report of a deadlock.
fn block_on(mut future: Pin<&mut impl Future>) {
    struct Woken(Notify);

    impl Wake for Woken {
        fn wake(self: Arc<Self>) {
            self.0.notify();
        }
    }

    let woken = Arc::new(Woken(Notify::new()));
    let waker = Waker::from(Arc::clone(&woken));
    while future.as_mut().poll(&mut Context::from_waker(&waker)).map(std::mem::forget).is_pending()
    {
        woken.0.wait();
    }
}

#[test]
fn a_freed_place_reaches_a_call_that_is_just_joining_the_queue() {
    explore(|| {
        let shared = full();
        let holder = Arc::clone(&shared);
        race(
            move || work_and_leave(&holder),
            || {
                if !enter(&shared.0) {
                    block_on(pin!(shared.0.enqueue()));
                }
                work_and_leave(&shared);
            },
        );
        assert_both_are_done(&shared);
    });
}

#[test]
fn a_newcomer_never_overtakes_the_queue() {
    explore(|| {
        let shared = full();
        let (holder, queued) = (Arc::clone(&shared), pin!(shared.0.enqueue()));
        race(move || work_and_leave(&holder), || assert!(!enter(&shared.0)));
        block_on(queued);
        work_and_leave(&shared);
        assert_both_are_done(&shared);
    });
}

#[test]
fn a_waiter_cancelled_during_the_hand_over_passes_the_place_on() {
    explore(|| {
        let shared = full();
        let (holder, cancelled, next) =
            (Arc::clone(&shared), shared.0.enqueue(), pin!(shared.0.enqueue()));
        race(
            move || work_and_leave(&holder),
            || {
                drop(cancelled);
                block_on(next);
                work_and_leave(&shared);
            },
        );
        assert_both_are_done(&shared);
    });
}
