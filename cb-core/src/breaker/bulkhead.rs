//! A limit on calls in flight, with a first-in, first-out queue for threads and tasks alike.

use std::collections::BTreeMap;
use std::pin::Pin;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::task::{Context, Poll, Waker};

use event_listener::Event;

use super::sync::{AtomicU32, AtomicU64, Mutex, MutexGuard, lock};
use crate::aside::contain;

/// Set while calls are queued: newcomers may not overtake them, and leavers must hand over.
const QUEUED: u64 = 1 << 63;
/// Set while someone waits to hear of a vacancy, without wanting the place.
const WATCHED: u64 = 1 << 62;

#[derive(Debug, Default)]
struct Queue {
    waiting: BTreeMap<u64, Option<Waker>>,
    issued: u64,
}

#[derive(Debug, Default)]
pub(super) struct Bulkhead {
    /// Places taken, [`QUEUED`] and [`WATCHED`].
    taken: AtomicU64,
    size: AtomicU32,
    queue: Mutex<Queue>,
    vacated: Event,
}

impl Bulkhead {
    #[inline]
    pub(super) fn try_enter(&self) -> bool {
        let size = self.size.load(Relaxed).into();
        // Acquire pairs with `leave`: as with a lock, a place's last holder is done before the next.
        self.taken
            .try_update(Acquire, Relaxed, |taken| (taken & !WATCHED < size).then_some(taken + 1))
            .is_ok()
    }

    #[inline]
    pub(super) fn leave(&self) {
        // Release: see `try_enter`.
        if self.taken.fetch_sub(1, Release) & (QUEUED | WATCHED) != 0 {
            self.hand_over(lock(&self.queue));
        }
    }

    /// Joins the queue. The future ends with a place taken; dropping it earlier takes none.
    pub(super) fn enqueue(&self) -> Queued<'_> {
        let mut queue = lock(&self.queue);
        let number = queue.issued;
        queue.issued += 1;
        queue.waiting.insert(number, None);
        self.taken.fetch_or(QUEUED, Relaxed);
        self.hand_over(queue);
        Queued { bulkhead: self, number: Some(number) }
    }

    /// Waits until a place is free, and leaves it free.
    #[cfg(feature = "tokio")]
    pub(super) async fn vacancy(&self) {
        while self.taken.load(Relaxed) & !WATCHED >= self.size.load(Relaxed).into() {
            let vacated = self.vacated.listen();
            // AcqRel: see `hand_over`. The lock orders this with `resize`.
            let is_full = {
                let _queue = lock(&self.queue);
                self.taken.fetch_or(WATCHED, AcqRel) & !WATCHED >= self.size.load(Relaxed).into()
            };
            if is_full {
                vacated.await;
            }
        }
    }

    pub(super) fn resize(&self, size: Option<u32>) {
        let queue = lock(&self.queue);
        self.size.store(size.unwrap_or(u32::MAX), Relaxed);
        self.hand_over(queue);
    }

    pub(super) fn in_flight(&self) -> u64 {
        self.taken.load(Relaxed) & !(QUEUED | WATCHED)
    }

    pub(super) fn queued(&self) -> u64 {
        lock(&self.queue).waiting.len() as u64
    }

    /// Gives every free place to the calls at the front of the queue.
    #[cold]
    fn hand_over(&self, mut queue: MutexGuard<'_, Queue>) {
        let mut wakers = Vec::new();
        while self.in_flight() < self.size.load(Relaxed).into()
            && let Some((_, waker)) = queue.waiting.pop_first()
        {
            // AcqRel: takes the place as `try_enter` does, and passes on what `leave` released.
            self.taken.fetch_add(1, AcqRel);
            wakers.extend(waker);
        }
        if queue.waiting.is_empty() {
            self.taken.fetch_and(!QUEUED, Relaxed);
        }
        // Acquire pairs with `vacancy`, whose listener is then in place.
        let is_watched = self.taken.fetch_and(!WATCHED, Acquire) & WATCHED != 0;
        drop(queue);
        if is_watched {
            contain(|| _ = self.vacated.notify(usize::MAX));
        }
        for waker in wakers {
            contain(|| waker.wake());
        }
    }
}

/// A call in the queue. It has been given a place once its number is no longer there.
pub(super) struct Queued<'a> {
    bulkhead: &'a Bulkhead,
    number: Option<u64>,
}

impl Future for Queued<'_> {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        // A waker's clone and drop are its executor's code, so both happen outside the lock.
        let mut waker = Some(cx.waker().clone());
        let mut queue = lock(&self.bulkhead.queue);
        if let Some(slot) = self.number.and_then(|number| queue.waiting.get_mut(&number)) {
            std::mem::swap(slot, &mut waker);
            return Poll::Pending;
        }
        self.number = None;
        Poll::Ready(())
    }
}

impl Drop for Queued<'_> {
    fn drop(&mut self) {
        let Some(number) = self.number else { return };
        let mut queue = lock(&self.bulkhead.queue);
        let entry = queue.waiting.remove(&number);
        self.bulkhead.hand_over(queue);
        if entry.is_none() {
            self.bulkhead.leave();
        }
    }
}
