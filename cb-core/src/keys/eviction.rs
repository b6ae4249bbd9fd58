//! Chooses which key makes room for a new one, at a constant cost for each new key.
//!
//! Candidates wait in queues, those with no failure before the others, and each is checked again
//! when its turn comes. A sweep of the whole table refills the queues, and new keys pay for it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use smol_str::SmolStr;

use super::{Member, Members};
use crate::breaker::{Core, Sums};
use crate::circuit::{Mode, State, Time};

/// Each new key earns a look at this many old ones.
const CREDIT_PER_MISS: usize = 16;

/// Keys become idle with time alone, so a sweep is free this often.
const FREE_SWEEP_EVERY: Duration = Duration::from_secs(1);

/// A key that has been called more than once is in regular use, until it has been idle for this
/// long for each of its calls. A flood of keys that are called once can't push it out before then.
const KEPT_PER_CALL: Duration = Duration::from_secs(60);
const KEPT_AT_MOST: Duration = Duration::from_secs(600);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Standing {
    /// Idle, with no failure to remember.
    Healthy,
    /// Remembers a failure, but has been idle for longer than its cooldown.
    FailedLongAgo,
    /// A call or a handle has it now.
    Held,
    /// Open, forced, recently failing, in regular use, or counting towards its rate limit.
    Needed,
}

/// A removed breaker, and what it had counted.
type Evicted = (Arc<Core>, Sums);

#[derive(Debug, Default)]
pub(super) struct Evictions {
    healthy: VecDeque<SmolStr>,
    failed_long_ago: VecDeque<SmolStr>,
    /// Held when their turn came. That is often for a moment, so they need not wait for a sweep.
    held: VecDeque<SmolStr>,
    credit: usize,
    next_free_sweep: Time,
}

impl Evictions {
    pub(super) fn admit(&mut self, key: SmolStr) {
        self.healthy.push_back(key);
    }

    /// Removes one key. The caller holds the table's write lock.
    pub(super) fn evict_one(
        &mut self,
        members: &mut Members,
        name_mode: Mode,
        now: Time,
    ) -> Option<Evicted> {
        self.credit = self.credit.saturating_add(CREDIT_PER_MISS);
        if let Some(evicted) = self.evict(Standing::Healthy, members, name_mode) {
            return Some(evicted);
        }
        if self.credit >= members.len() || now >= self.next_free_sweep {
            self.sweep(members, name_mode, now);
        }
        for _ in 0..self.held.len().min(CREDIT_PER_MISS) {
            let key = self.held.pop_front()?;
            if let Some(member) = members.get(&key) {
                self.file(key, assess(member, name_mode).0);
            }
        }
        (self.evict(Standing::Healthy, members, name_mode))
            .or_else(|| self.evict(Standing::FailedLongAgo, members, name_mode))
    }

    /// Removes the first key in the queue for `wanted` that still has that standing.
    fn evict(
        &mut self,
        wanted: Standing,
        members: &mut Members,
        name_mode: Mode,
    ) -> Option<Evicted> {
        while let Some(key) = self.queue(wanted)?.pop_front() {
            let Some(member) = members.get(&key) else { continue };
            let (standing, sums) = assess(member, name_mode);
            if standing == wanted {
                return members.remove(&key).map(|member| (member.core, sums));
            }
            self.file(key, standing);
        }
        None
    }

    fn file(&mut self, key: SmolStr, standing: Standing) {
        if let Some(queue) = self.queue(standing) {
            queue.push_back(key);
        }
    }

    fn queue(&mut self, standing: Standing) -> Option<&mut VecDeque<SmolStr>> {
        match standing {
            Standing::Healthy => Some(&mut self.healthy),
            Standing::FailedLongAgo => Some(&mut self.failed_long_ago),
            Standing::Held => Some(&mut self.held),
            Standing::Needed => None,
        }
    }

    fn sweep(&mut self, members: &Members, name_mode: Mode, now: Time) {
        self.credit = 0;
        self.next_free_sweep = now + FREE_SWEEP_EVERY;
        self.failed_long_ago.clear();
        self.held.clear();
        for (key, member) in members {
            self.file(key.clone(), assess(member, name_mode).0);
        }
    }
}

fn assess(member: &Member, name_mode: Mode) -> (Standing, Sums) {
    // Every call and handle holds a reference, and under the write lock no new one can be made.
    // Once this is the last, the member's lock shows all that the others did.
    let core = &member.core;
    if Arc::strong_count(core) > 1 {
        return (Standing::Held, Sums::default());
    }
    let is_rate_limited = core.limits.remembers_starts(&core.clock);
    core.update_quietly(|locked, now| {
        let (circuit, sums) = (&locked.circuit, core.sums(locked));
        let last_change = circuit.history().map(|history| history.last_change).unwrap_or_default();
        let idle = now.roughly().since(member.last_used().max(locked.last_call).max(last_change));
        let calls = u32::try_from(sums.totals.calls()).unwrap_or(u32::MAX);
        let is_regular = calls > 1 && idle < KEPT_PER_CALL.saturating_mul(calls).min(KEPT_AT_MOST);
        let is_decided = circuit.state() == State::Open || locked.commanded != name_mode;
        let standing = if is_decided || is_regular || is_rate_limited {
            Standing::Needed
        } else if circuit.is_clean() {
            Standing::Healthy
        } else if idle > circuit.settings().cooldown {
            Standing::FailedLongAgo
        } else {
            Standing::Needed
        };
        (standing, sums)
    })
}
