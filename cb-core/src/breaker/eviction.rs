//! Chooses which key makes room for a new one, at a constant cost for each new key.
//!
//! Candidates wait in queues, the spotless before the merely stale, and each is checked again
//! when its turn comes. A sweep of the whole table refills the queues, and misses pay for it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use smol_str::SmolStr;

use super::Shell;
use super::keys::Members;
use super::snapshot::Sums;
use crate::circuit::Time;
use crate::{Mode, State};

/// Each new key earns a look at this many old ones.
const CREDIT_PER_MISS: usize = 16;

/// Keys become stale with time alone, so a sweep is free this often.
const FREE_SWEEP_EVERY: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Standing {
    /// Idle, with no failure to remember.
    Spotless,
    /// Remembers a failure, but has been idle for longer than its cooldown.
    Stale,
    /// A call or a handle has it now.
    Held,
    /// Open, forced or recently failing.
    Needed,
}

/// A removed breaker, and what it had counted.
type Evicted = (Arc<Shell>, Sums);

#[derive(Debug, Default)]
pub(super) struct Evictions {
    /// Each with its count of calls when queued: one that has been called since gets another round.
    spotless: VecDeque<(SmolStr, u64)>,
    /// Held when their turn came. That is often for a moment, so they need not wait for a sweep.
    held: VecDeque<SmolStr>,
    stale: Vec<SmolStr>,
    credit: usize,
    next_free_sweep: Time,
}

impl Evictions {
    pub(super) fn admit(&mut self, key: SmolStr) {
        self.spotless.push_back((key, 1));
    }

    /// Removes one key. The caller holds the table's write lock.
    pub(super) fn evict_one(
        &mut self,
        members: &mut Members,
        name_mode: Mode,
        now: Time,
    ) -> Option<Evicted> {
        self.credit = self.credit.saturating_add(CREDIT_PER_MISS);
        if let Some(evicted) = self.evict_spotless(members, name_mode) {
            return Some(evicted);
        }
        if self.credit >= members.len() || now >= self.next_free_sweep {
            self.sweep(members, name_mode, now);
        }
        self.recheck_held(members, name_mode);
        self.evict_spotless(members, name_mode).or_else(|| self.evict_stale(members, name_mode))
    }

    fn evict_spotless(&mut self, members: &mut Members, name_mode: Mode) -> Option<Evicted> {
        while let Some((key, calls_when_queued)) = self.spotless.pop_front() {
            match members.get(&key).map(|member| assess(member, name_mode)) {
                Some((Standing::Spotless, sums)) if sums.totals.calls() <= calls_when_queued => {
                    return members.remove(&key).map(|member| (member, sums));
                }
                assessed => self.file(key, assessed),
            }
        }
        None
    }

    fn recheck_held(&mut self, members: &Members, name_mode: Mode) {
        for _ in 0..self.held.len().min(CREDIT_PER_MISS) {
            let Some(key) = self.held.pop_front() else { return };
            let assessed = members.get(&key).map(|member| assess(member, name_mode));
            self.file(key, assessed);
        }
    }

    /// Puts `key` in the queue for its standing, if there is one.
    fn file(&mut self, key: SmolStr, assessed: Option<(Standing, Sums)>) {
        match assessed {
            Some((Standing::Spotless, sums)) => self.spotless.push_back((key, sums.totals.calls())),
            Some((Standing::Stale, _)) => self.stale.push(key),
            Some((Standing::Held, _)) => self.held.push_back(key),
            Some((Standing::Needed, _)) | None => {}
        }
    }

    fn evict_stale(&mut self, members: &mut Members, name_mode: Mode) -> Option<Evicted> {
        while let Some(key) = self.stale.pop() {
            if let Some((Standing::Spotless | Standing::Stale, sums)) =
                members.get(&key).map(|member| assess(member, name_mode))
            {
                return members.remove(&key).map(|member| (member, sums));
            }
        }
        None
    }

    fn sweep(&mut self, members: &Members, name_mode: Mode, now: Time) {
        self.credit = 0;
        self.next_free_sweep = now + FREE_SWEEP_EVERY;
        self.stale.clear();
        self.held.clear();
        for (key, member) in members {
            self.file(key.clone(), Some(assess(member, name_mode)));
        }
    }
}

fn assess(member: &Arc<Shell>, name_mode: Mode) -> (Standing, Sums) {
    // Every call and handle holds a reference, and under the write lock no new one can be made.
    // Once this is the last, the member's lock shows all that the others did.
    if Arc::strong_count(member) > 1 {
        return (Standing::Held, Sums::default());
    }
    member.update_quietly(|ledger, now| {
        let circuit = &ledger.circuit;
        let active = ledger.last_call.max(circuit.history.last_change.unwrap_or_default());
        let standing = if circuit.state() == State::Open || circuit.mode() != name_mode {
            Standing::Needed
        } else if circuit.is_spotless() {
            Standing::Spotless
        } else if now.roughly().since(active) > circuit.settings().cooldown {
            Standing::Stale
        } else {
            Standing::Needed
        };
        (standing, member.sums(ledger))
    })
}
