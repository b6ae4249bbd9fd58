//! The keyed breakers under one name.

mod credentials;
mod eviction;
mod local;
mod settings;
mod text;
mod unplaced;

use std::collections::HashMap;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::time::Duration;

use crossbeam_utils::sync::{ShardedLock, ShardedLockReadGuard};
use smol_str::SmolStr;

use self::credentials::Secret;
pub use self::credentials::without_credentials;
use self::eviction::Evictions;
pub(crate) use self::settings::KeySettings;
use self::text::with_shortened;
pub(crate) use self::text::{shorten, with_text};
pub(crate) use self::unplaced::Unplaced;
use crate::breaker::{Core, Sums};
use crate::circuit::{Mode, Time};
use crate::config::{MAX_NAME_BYTES, Settings};
use crate::fleet::Fleet;

type Members = HashMap<SmolStr, Member, foldhash::fast::RandomState>;

/// A key's last use is noted no more often than this, so that most lookups write nothing.
const NOTE_USE_EVERY: Duration = Duration::from_secs(1);

struct Member {
    core: Arc<Core>,
    /// Roughly when a call last looked the key up.
    last_used: AtomicU64,
}

impl Member {
    fn last_used(&self) -> Time {
        Time(self.last_used.load(Relaxed))
    }

    #[inline]
    fn used(&self, now: Time) -> Arc<Core> {
        if self.last_used() + NOTE_USE_EVERY < now {
            self.last_used.store(now.0, Relaxed);
        }
        Arc::clone(&self.core)
    }
}

/// What a key finds in the table.
pub(crate) enum Lookup {
    Placed(Arc<Core>),
    Unplaced(Arc<Unplaced>),
}

/// A trait object only to hide the lock from clippy, which would take every `Breaker` in a user's
/// code for a lock guard.
type Sharded = Box<dyn AsRef<ShardedLock<Members>> + Send + Sync + UnwindSafe + RefUnwindSafe>;

pub(crate) struct Keys {
    table: RwLock<Table>,
    /// Changed only under the table's write lock. Each thread reads it through a lock of its own,
    /// which takes a kilobyte, so a name with no keys has none.
    members: OnceLock<Sharded>,
}

pub(crate) struct Table {
    /// What a new key starts with.
    pub(crate) settings: Arc<Settings>,
    pub(crate) own_settings: KeySettings,
    /// The operator's mode for the name.
    pub(crate) mode: Mode,
    pub(crate) secret: Secret,
    /// Whether a key has ever been stored with a tag that only this process knows.
    had_local_keys: bool,
    pub(crate) fleet: Option<Arc<dyn Fleet>>,
    /// Counts the calls of keys that found no room. It never opens by itself and has no bulkhead,
    /// so that one key cannot trip or crowd out another. It does keep the rate limit, for them all.
    pub(crate) overflow: Option<Arc<Core>>,
    pub(crate) evicted: Sums,
    evictions: Evictions,
}

impl Keys {
    pub(crate) fn new(settings: Arc<Settings>) -> Self {
        let table = Table {
            settings,
            own_settings: KeySettings::default(),
            mode: Mode::Auto,
            secret: Secret::Local,
            had_local_keys: false,
            fleet: None,
            overflow: None,
            evicted: Sums::default(),
            evictions: Evictions::default(),
        };
        Self { table: RwLock::new(table), members: OnceLock::new() }
    }

    pub(crate) fn read(&self) -> RwLockReadGuard<'_, Table> {
        self.table.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn write(&self) -> RwLockWriteGuard<'_, Table> {
        self.table.write().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline]
    fn members(&self) -> Option<ShardedLockReadGuard<'_, Members>> {
        Some((**self.members.get()?).as_ref().read().unwrap_or_else(PoisonError::into_inner))
    }

    /// Visits every key's breaker. The keys stay locked, so `visit` must not look one up.
    pub(crate) fn for_each(&self, mut visit: impl FnMut(&SmolStr, &Arc<Core>)) {
        for (key, member) in self.members().iter().flat_map(|members| members.iter()) {
            visit(key, &member.core);
        }
    }

    #[inline]
    fn find(&self, key: &str, take: impl Fn(&Member) -> Arc<Core>) -> Option<Arc<Core>> {
        let find = |key: &str| self.members()?.get(key).map(&take);
        if key.len() > MAX_NAME_BYTES { with_shortened(key, find) } else { find(key) }
    }

    /// How `key` is stored. One with credentials is never found as it is written, so only a miss
    /// pays for this.
    fn stored(&self, key: &str) -> SmolStr {
        text::stored(key, || self.read().secret)
    }

    /// Makes the tags of credentials the same in every process that has `secret`.
    pub(crate) fn set_secret(&self, secret: &[u8]) {
        let mut table = self.write();
        table.secret = Secret::shared(secret);
        table.own_settings = std::mem::take(&mut table.own_settings).stored_under(table.secret);
    }

    /// Looks at a key without using it.
    pub(crate) fn get(&self, key: &str) -> Option<Arc<Core>> {
        let get = |key: &str| self.find(key, |member| Arc::clone(&member.core));
        get(key).or_else(|| get(&self.stored(key)))
    }

    #[inline]
    pub(crate) fn get_or_insert(&self, root: &Core, key: &str) -> Lookup {
        let now = root.clock.coarse();
        self.find(key, |member| member.used(now))
            .map_or_else(|| self.miss(root, key), Lookup::Placed)
    }

    #[cold]
    fn miss(&self, root: &Core, key: &str) -> Lookup {
        let (written, key) = (key, self.stored(key));
        let placed = if key == written {
            self.insert(root, &key)
        } else {
            let found = self.find(&key, |member| member.used(root.clock.coarse()));
            let placed = found.map_or_else(|| self.insert(root, &key), Ok);
            placed.inspect(|core| self.carry_force_over(written, core))
        };
        match placed {
            Ok(core) => Lookup::Placed(core),
            Err(overflow) => Lookup::Unplaced(Arc::new(Unplaced::new(root, key, overflow))),
        }
    }

    /// The breaker for `key`, or if there is no room the one that all such keys share.
    fn insert(&self, root: &Core, key: &SmolStr) -> Result<Arc<Core>, Arc<Core>> {
        let mut table = self.write();
        let members = self.members.get_or_init(|| Box::new(Box::<ShardedLock<Members>>::default()));
        let mut members = (**members).as_ref().write().unwrap_or_else(PoisonError::into_inner);
        if let Some(member) = members.get(key) {
            return Ok(Arc::clone(&member.core));
        }
        let evicted = table.make_room(&mut members, root);
        // An override for a key, which may force it open, holds even when there is no room.
        let is_full = table.is_full(&members) && table.own_settings.get(key).is_none();
        let is_first_overflow = is_full && table.overflow.is_none();
        let inserted = if is_full {
            Err(table.overflow(root))
        } else {
            Ok(table.add(&mut members, root, key.clone()))
        };
        drop((members, table));
        // A key may have gone half-open on being looked at, and listeners have yet to hear of it.
        for member in evicted {
            member.refresh();
        }
        if is_first_overflow {
            crate::log::warn!(
                name = &*root.family.name,
                "`max_keys` is reached and no key can be evicted: new keys pass unprotected",
            );
        }
        inserted
    }
}

impl Table {
    fn is_full(&self, members: &Members) -> bool {
        members.len() >= self.settings.max_keys as usize
    }

    /// Evicts until there is room for a key or none can go, and returns the evicted.
    fn make_room(&mut self, members: &mut Members, root: &Core) -> Vec<Arc<Core>> {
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

    fn add(&mut self, members: &mut Members, root: &Core, key: SmolStr) -> Arc<Core> {
        let core = root.child(Some(key.clone()), Arc::clone(self.settings_of(&key)));
        core.start_in(self.mode);
        self.had_local_keys |= credentials::is_local(&key);
        if let Some(fleet) = &self.fleet {
            core.link(fleet_of(fleet, &key));
        }
        if let Some(overflow) = &self.overflow {
            // Any of the attempts that started with no breaker of their own may have been this key's.
            core.limits.inherit_starts(&overflow.limits, root.clock.now());
        }
        self.evictions.admit(key.clone());
        let last_used = AtomicU64::new(root.clock.coarse().0);
        members.insert(key, Member { core: Arc::clone(&core), last_used });
        core
    }

    fn overflow(&mut self, root: &Core) -> Arc<Core> {
        if let Some(overflow) = &self.overflow {
            return Arc::clone(overflow);
        }
        let overflow = root.child(None, self.overflow_settings());
        overflow.start_in(self.mode);
        Arc::clone(self.overflow.insert(overflow))
    }

    pub(crate) fn settings_of(&self, key: &str) -> &Arc<Settings> {
        self.own_settings.get(key).unwrap_or(&self.settings)
    }

    pub(crate) fn overflow_settings(&self) -> Arc<Settings> {
        let mut settings = Settings::clone(&self.settings);
        settings.max_concurrent = None;
        if settings.mode == Mode::Auto {
            settings.mode = Mode::ForcedClosed;
        }
        Arc::new(settings)
    }
}

/// The connection for `key`, unless it means nothing to any other process.
pub(crate) fn fleet_of(name: &Arc<dyn Fleet>, key: &str) -> Option<Arc<dyn Fleet>> {
    (!credentials::is_local(key)).then(|| name.keyed(key))
}
