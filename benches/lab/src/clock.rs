//! The simulated clock, which `clock.c` shows to every library on this thread.

use std::thread::sleep;
use std::time::{Duration, Instant};

/// A time or a length of time. A run starts at zero.
pub type Seconds = f64;

/// The sleep that `clock.c` takes as the order to stop this thread's clock.
const STOP: Duration = Duration::from_secs(1_234_567_890);

pub struct Clock {
    now: Duration,
}

impl Clock {
    pub fn start() -> Self {
        if cfg!(target_os = "linux") {
            sleep(STOP);
        }
        let (before, step) = (Instant::now(), Duration::from_secs(1));
        sleep(step);
        assert_eq!(before.elapsed(), step, "the simulated clock needs Linux");
        Self { now: Duration::ZERO }
    }

    pub fn move_to(&mut self, time: Seconds) {
        let time = Duration::from_secs_f64(time);
        sleep(time.saturating_sub(self.now));
        self.now = time;
    }
}

/// A time that a heap can order. The bits of positive floats sort as the floats do.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment(u64);

impl Moment {
    pub fn new(time: Seconds) -> Self {
        Self(time.to_bits())
    }

    pub fn seconds(self) -> Seconds {
        f64::from_bits(self.0)
    }
}
