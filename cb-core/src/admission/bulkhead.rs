//! A limit on calls in flight, with a first-in, first-out queue for threads and tasks alike.

use std::collections::BTreeMap;
use std::pin::Pin;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::task::{Context, Poll, Waker};

use event_listener::Event;

use crate::breaker::sync::{AtomicU32, AtomicU64, Mutex, MutexGuard, lock};
use crate::contain::contain;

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
pub(crate) struct Bulkhead {
    /// Places taken, [`QUEUED`] and [`WATCHED`].
    taken: AtomicU64,
    size: AtomicU32,
    is_on: AtomicBool,
    queue: Mutex<Queue>,
    vacated: Event,
}

impl Bulkhead {
    #[inline]
    pub(crate) fn try_enter(&self) -> Option<Place<'_>> {
        let size = self.size.load(Relaxed).into();
        // Acquire pairs with `leave`: as with a lock, a place's last holder is done before the next.
        self.taken
            .fetch_update(Acquire, Relaxed, |taken| (taken & !WATCHED < size).then_some(taken + 1))
            .map(|_| Place(self))
            .ok()
    }

    /// Takes a place beyond the limit, for `shadow`.
    pub(crate) fn enter_anyway(&self) -> Place<'_> {
        self.taken.fetch_add(1, Relaxed);
        Place(self)
    }

    /// How many times every place must change hands before a newcomer would get one.
    pub(crate) fn rounds_ahead(&self) -> u32 {
        u32::try_from(self.in_flight()).unwrap_or(u32::MAX) / self.size.load(Relaxed).max(1)
    }

    #[inline]
    pub(crate) fn is_on(&self) -> bool {
        self.is_on.load(Relaxed)
    }

    #[inline]
    pub(crate) fn leave(&self) {
        // Release: see `try_enter`.
        if self.taken.fetch_sub(1, Release) & (QUEUED | WATCHED) != 0 {
            self.hand_over(lock(&self.queue));
        }
    }

    /// Joins the queue. The future ends with a place taken; dropping it earlier takes none.
    pub(crate) fn enqueue(&self) -> Queued<'_> {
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
    pub(crate) async fn vacancy(&self) {
        while self.taken.load(Relaxed) & !WATCHED >= self.size.load(Relaxed).into() {
            let vacated = self.vacated.listen();
            // AcqRel: see `hand_over`. The lock orders this with `resize`.
            let is_full = {
                let _queue = lock(&self.queue);
                self.taken.fetch_or(WATCHED, AcqRel) & !WATCHED >= self.size.load(Relaxed).into()
            };
            if is_full {
                crate::contain::notified(vacated).await;
            }
        }
    }

    pub(crate) fn resize(&self, size: Option<u32>) {
        let queue = lock(&self.queue);
        self.size.store(size.unwrap_or(u32::MAX), Relaxed);
        self.is_on.store(size.is_some(), Relaxed);
        self.hand_over(queue);
    }

    pub(crate) fn in_flight(&self) -> u64 {
        self.taken.load(Relaxed) & !(QUEUED | WATCHED)
    }

    pub(crate) fn queued(&self) -> u64 {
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
            self.vacated.notify(usize::MAX);
        }
        for waker in wakers {
            contain(|| waker.wake());
        }
    }
}

/// A place, which is given back when this is dropped. Forget it to keep the place.
pub(crate) struct Place<'a>(&'a Bulkhead);

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.0.leave();
    }
}

/// A call in the queue. It has been given a place once its number is no longer there.
pub(crate) struct Queued<'a> {
    bulkhead: &'a Bulkhead,
    number: Option<u64>,
}

impl<'a> Future for Queued<'a> {
    type Output = Place<'a>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Place<'a>> {
        // A waker's clone and drop are its executor's code, so both happen outside the lock.
        let mut waker = Some(cx.waker().clone());
        let mut queue = lock(&self.bulkhead.queue);
        if let Some(slot) = self.number.and_then(|number| queue.waiting.get_mut(&number)) {
            std::mem::swap(slot, &mut waker);
            return Poll::Pending;
        }
        self.number = None;
        Poll::Ready(Place(self.bulkhead))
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
