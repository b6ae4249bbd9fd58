//! A limit on the calls in flight.

use std::time::Duration;

use super::{LONGEST_WAIT, SHORTEST_WAIT};
use crate::circuit::time::{Time, real};

const LEAST: f64 = 1.0;

#[derive(Debug)]
pub(in crate::circuit) struct Limit {
    most: f64,
    /// How long a call may take before it is thought to hang.
    overdue: Duration,
    /// When a call last found room, and when one last passed at all.
    last_room: Time,
    last_pass: Time,
}

impl Limit {
    pub(in crate::circuit) fn new(most: f64, overdue: Duration, now: Time) -> Self {
        Self { most: most.max(LEAST), overdue, last_room: now, last_pass: now }
    }

    /// How long to wait, if there is no room beside the calls that are `running`.
    ///
    /// Calls that hang for ever would hide a recovery, so now and then one more passes. The longer
    /// there has been no room the rarer that is, and those calls stay few beside the limit.
    pub(in crate::circuit) fn refusal(&self, running: u64, now: Time) -> Option<Duration> {
        let stalled = self.last_pass.since(self.last_room).saturating_add(self.overdue);
        let wait = stalled.min(LONGEST_WAIT * 100).mul_f64((12.0 / self.most).min(1.0));
        let is_due = now >= self.last_pass + wait.clamp(SHORTEST_WAIT, LONGEST_WAIT);
        (!self.has_room(running) && !is_due).then_some(SHORTEST_WAIT)
    }

    pub(in crate::circuit) fn pass(&mut self, running: u64, now: Time) {
        self.last_pass = now;
        if self.has_room(running) {
            self.last_room = now;
        }
    }

    fn has_room(&self, running: u64) -> bool {
        real(running + 1) <= self.most
    }

    /// Moves the limit. It grows only while much of it is in use, as the rest is untried.
    pub(in crate::circuit) fn change(&mut self, by: f64, running: u64) {
        if by < 0.0 || self.most < 2.0 * real(running + 2) {
            self.most = (self.most + by).max(LEAST);
        }
    }

    /// Gives up on calls that are `running` but seem to hang, so that they leave room for others.
    pub(in crate::circuit) fn write_off(&mut self, running: u64) {
        self.most = self.most.max(real(running) + 2.0);
    }

    pub(in crate::circuit) fn set(&mut self, most: f64) {
        self.most = most.max(LEAST);
    }

    pub(in crate::circuit) fn most(&self) -> f64 {
        self.most
    }

    pub(super) fn is_least(&self) -> bool {
        self.most <= LEAST
    }
}
