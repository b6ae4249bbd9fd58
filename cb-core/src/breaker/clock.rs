//! The time source: a precise monotonic clock, and a cheaper one that lags it a little.

use std::cell::Cell;
use std::sync::LazyLock;
use std::time::Duration;

use web_time::Instant;

use crate::circuit::{Now, Time};

/// More than the coarse clock lags: it moves with the kernel's tick, every 10 ms at the slowest.
const COARSE_LAG: Duration = Duration::from_millis(25);

#[cfg(target_os = "linux")]
mod system {
    use rustix::time::{ClockId, clock_getres, clock_gettime};

    use super::{COARSE_LAG, Duration, LazyLock, Time};

    /// How often the coarse clock moves.
    #[inline]
    pub(super) fn tick() -> Duration {
        static TICK: LazyLock<Duration> = LazyLock::new(|| {
            clock_getres(ClockId::MonotonicCoarse).try_into().unwrap_or(COARSE_LAG)
        });
        *TICK
    }

    #[inline]
    fn read(clock: ClockId) -> Time {
        let time = clock_gettime(clock);
        Time(time.tv_sec.cast_unsigned() * 1_000_000_000 + time.tv_nsec.cast_unsigned())
    }

    #[inline]
    pub(super) fn precise() -> Time {
        read(ClockId::Monotonic)
    }

    #[inline]
    pub(super) fn coarse() -> Time {
        read(ClockId::MonotonicCoarse)
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    pub(super) use precise as coarse;

    use super::{Duration, Instant, LazyLock, Time};

    pub(super) fn tick() -> Duration {
        Duration::ZERO
    }

    pub(super) fn precise() -> Time {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        // Time zero stands for "never", so it must lie well in the past.
        Time::default() + Duration::from_secs(86_400) + START.elapsed()
    }
}

/// The system's clock, or a sandbox's.
#[derive(Clone, Debug, Default)]
pub(crate) struct Clock {
    #[cfg(feature = "test-util")]
    pub(crate) test: Option<std::sync::Arc<super::TestClock>>,
}

#[cfg_attr(not(feature = "test-util"), expect(clippy::unused_self))]
impl Clock {
    #[inline]
    pub(crate) fn now(&self) -> Time {
        #[cfg(feature = "test-util")]
        if let Some(test) = &self.test {
            return test.now();
        }
        system::precise()
    }

    /// The time now, as users see it.
    pub(crate) fn instant(&self) -> Instant {
        instant(self.now())
    }

    /// A time slightly before now, at a sixth of the cost.
    #[inline]
    pub(crate) fn coarse(&self) -> Time {
        #[cfg(feature = "test-util")]
        if let Some(test) = &self.test {
            return test.now();
        }
        system::coarse()
    }

    /// A time slightly after now, at the cost of the coarse clock.
    #[inline]
    pub(crate) fn coarse_ceiling(&self) -> Time {
        #[cfg(feature = "test-util")]
        if let Some(test) = &self.test {
            return test.now();
        }
        system::coarse() + system::tick()
    }

    /// Roughly the time, if it is certainly before `deadline`.
    #[inline]
    pub(crate) fn before(&self, deadline: Time) -> Option<Time> {
        let coarse = self.coarse();
        if coarse + COARSE_LAG < deadline { Some(coarse) } else { self.precisely_before(deadline) }
    }

    #[cold]
    fn precisely_before(&self, deadline: Time) -> Option<Time> {
        Some(self.now()).filter(|&now| now < deadline)
    }

    pub(super) fn reading(&self) -> Reading<'_> {
        Reading { clock: self, precise: Cell::new(None) }
    }
}

/// The time of one event. The precise clock is read at most once, and only if it matters.
pub(crate) struct Reading<'a> {
    clock: &'a Clock,
    precise: Cell<Option<Time>>,
}

impl Reading<'_> {
    pub(crate) fn roughly(&self) -> Time {
        self.precise.get().unwrap_or_else(|| self.clock.coarse())
    }
}

impl Now for Reading<'_> {
    fn get(&self) -> Time {
        let now = self.precise.get().unwrap_or_else(|| self.clock.now());
        self.precise.set(Some(now));
        now
    }

    fn reached(&self, time: Time) -> bool {
        self.roughly() + COARSE_LAG >= time && self.get() >= time
    }
}

/// `time` as users see it. The same time always gives the same instant.
pub(super) fn instant(time: Time) -> Instant {
    static ANCHOR: LazyLock<(Instant, Time)> =
        LazyLock::new(|| (Instant::now(), system::precise()));
    let (instant, anchor) = *ANCHOR;
    let moved = if time >= anchor {
        instant.checked_add(time.since(anchor))
    } else {
        instant.checked_sub(anchor.since(time))
    };
    moved.unwrap_or(instant)
}
