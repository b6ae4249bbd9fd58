use std::time::Duration;

use crate::circuit::time::Time;

const FREE_CALLS_A_SECOND: u32 = 10;
const FIRST_SHARE: f64 = 0.1;

/// Lets traffic back a little at a time after probes have closed the circuit.
#[derive(Debug)]
pub(in crate::circuit) struct Ramp {
    pub(in crate::circuit) started: Time,
    /// The second of the ramp that `free_calls` belongs to.
    second: u64,
    free_calls: u32,
    /// Each call earns the current share, and a whole credit admits one: even, with no dice.
    credit: f64,
}

impl Ramp {
    pub(in crate::circuit) fn new(started: Time) -> Self {
        Self { started, second: 0, free_calls: FREE_CALLS_A_SECOND, credit: 0.0 }
    }

    /// The share of calls that pass, beyond the free ones.
    pub(in crate::circuit) fn share(&self, length: Duration, now: Time) -> f64 {
        FIRST_SHARE + (1.0 - FIRST_SHARE) * now.since(self.started).div_duration_f64(length)
    }

    pub(in crate::circuit) fn admits(&mut self, length: Duration, now: Time) -> bool {
        let elapsed = now.since(self.started);
        if elapsed.as_secs() != self.second {
            self.second = elapsed.as_secs();
            self.free_calls = FREE_CALLS_A_SECOND;
        }
        if self.free_calls > 0 {
            self.free_calls -= 1;
            return true;
        }
        self.credit += self.share(length, now);
        let admitted = self.credit >= 1.0;
        if admitted {
            self.credit -= 1.0;
        }
        admitted
    }
}
