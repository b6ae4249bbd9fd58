//! The keyed breakers under one name.

use std::collections::HashMap;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::{Arc, OnceLock, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use crossbeam_utils::sync::{ShardedLock, ShardedLockReadGuard};
use smol_str::SmolStr;

use super::eviction::Evictions;
use super::fleet::Fleet;
use super::snapshot::Sums;
use super::{Shell, with_shortened};
use crate::settings::MAX_NAME_BYTES;
use crate::{Mode, Settings};

pub(super) type Members = HashMap<SmolStr, Arc<Shell>, foldhash::fast::RandomState>;

/// A trait object only to hide the lock from clippy, which would take every `Breaker` in a user's
/// code for a lock guard.
type Sharded = Box<dyn AsRef<ShardedLock<Members>> + Send + Sync + UnwindSafe + RefUnwindSafe>;

pub(super) struct Keys {
    table: RwLock<Table>,
    /// Changed only under the table's write lock. Each thread reads it through a lock of its own,
    /// which takes a kilobyte, so a name with no keys has none.
    members: OnceLock<Sharded>,
}

pub(super) struct Table {
    /// What a new key starts with.
    pub(super) settings: Arc<Settings>,
    pub(super) mode: Mode,
    pub(super) fleet: Option<Arc<dyn Fleet>>,
    /// Counts the calls of keys that found no room. It never opens by itself and has no bulkhead,
    /// so that one key cannot trip or crowd out another.
    pub(super) overflow: Option<Arc<Shell>>,
    pub(super) evicted: Sums,
    evictions: Evictions,
}

impl Keys {
    pub(super) fn new(settings: Arc<Settings>) -> Self {
        let table = Table {
            settings,
            mode: Mode::Auto,
            fleet: None,
            overflow: None,
            evicted: Sums::default(),
            evictions: Evictions::default(),
        };
        Self { table: RwLock::new(table), members: OnceLock::new() }
    }

    pub(super) fn read(&self) -> RwLockReadGuard<'_, Table> {
        self.table.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn write(&self) -> RwLockWriteGuard<'_, Table> {
        self.table.write().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline]
    fn members(&self) -> Option<ShardedLockReadGuard<'_, Members>> {
        Some((**self.members.get()?).as_ref().read().unwrap_or_else(PoisonError::into_inner))
    }

    /// Visits every key's breaker. The keys stay locked, so `visit` must not look one up.
    pub(super) fn for_each(&self, mut visit: impl FnMut(&SmolStr, &Arc<Shell>)) {
        for (key, member) in self.members().iter().flat_map(|members| members.iter()) {
            visit(key, member);
        }
    }

    #[inline]
    pub(super) fn get(&self, key: &str) -> Option<Arc<Shell>> {
        let get = |key: &str| self.members()?.get(key).cloned();
        if key.len() > MAX_NAME_BYTES { with_shortened(key, get) } else { get(key) }
    }

    #[cold]
    pub(super) fn insert(&self, root: &Shell, key: &str) -> Arc<Shell> {
        let key = with_shortened(key, |key| SmolStr::new(key));
        let mut table = self.write();
        let members = self.members.get_or_init(|| Box::new(Box::<ShardedLock<Members>>::default()));
        let mut members = (**members).as_ref().write().unwrap_or_else(PoisonError::into_inner);
        if let Some(member) = members.get(&key) {
            return Arc::clone(member);
        }
        let evicted = table.make_room(&mut members, root);
        let is_full = table.is_full(&members);
        let is_first_overflow = is_full && table.overflow.is_none();
        let member =
            if is_full { table.overflow(root) } else { table.add(&mut members, root, key) };
        drop((members, table));
        // A key may have gone half-open on being looked at, and listeners have yet to hear of it.
        for member in evicted {
            member.refresh();
        }
        if is_first_overflow {
            #[cfg(feature = "tracing")]
            tracing::warn!(
                target: "cb_core",
                name = &*root.name,
                "`max_keys` is reached and no key can be evicted: new keys pass unprotected",
            );
        }
        member
    }
}

impl Table {
    fn is_full(&self, members: &Members) -> bool {
        members.len() >= self.settings.max_keys as usize
    }

    /// Evicts until there is room for a key or none can go, and returns the evicted.
    fn make_room(&mut self, members: &mut Members, root: &Shell) -> Vec<Arc<Shell>> {
        let mut evicted = Vec::new();
        while self.is_full(members)
            && let Some((member, sums)) =
                self.evictions.evict_one(members, self.mode, root.clock.coarse())
        {
            self.evicted += sums;
            evicted.push(member);
        }
        evicted
    }

    fn add(&mut self, members: &mut Members, root: &Shell, key: SmolStr) -> Arc<Shell> {
        let member = Arc::new(root.child(Some(key.clone()), Arc::clone(&self.settings)));
        start_in(&member, self.mode);
        if let Some(fleet) = &self.fleet {
            member.link(fleet.keyed(&key));
        }
        self.evictions.admit(key.clone());
        members.insert(key, Arc::clone(&member));
        member
    }

    fn overflow(&mut self, root: &Shell) -> Arc<Shell> {
        Arc::clone(self.overflow.get_or_insert_with(|| {
            let overflow = Arc::new(root.child(None, Arc::default()));
            start_in(&overflow, overflow_mode(self.mode));
            overflow
        }))
    }
}

pub(super) fn overflow_mode(name_mode: Mode) -> Mode {
    if name_mode == Mode::ForcedOpen { Mode::ForcedOpen } else { Mode::ForcedClosed }
}

/// A breaker that is born forced has made no transition.
fn start_in(shell: &Shell, mode: Mode) {
    if mode != Mode::Auto {
        shell.update_quietly(|ledger, now| {
            ledger.circuit.set_mode(mode, now);
            ledger.circuit.history = crate::circuit::History::default();
        });
    }
}
