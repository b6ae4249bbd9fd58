//! A key for which `max_keys` left no room.

use std::sync::{Arc, OnceLock};

use smol_str::SmolStr;

use crate::breaker::{Core, CoreRef};

pub(crate) struct Unplaced {
    root: CoreRef<'static>,
    key: SmolStr,
    /// Serves the key's calls until it has a breaker of its own.
    overflow: Arc<Core>,
    own: OnceLock<Arc<Core>>,
}

impl Unplaced {
    pub(super) fn new(root: &Core, key: SmolStr, overflow: Arc<Core>) -> Self {
        Self { root: CoreRef::Borrowed(root).to_owned(), key, overflow, own: OnceLock::new() }
    }

    pub(crate) fn key(&self) -> &SmolStr {
        &self.key
    }

    /// The key's own breaker if it has one by now, and the shared one otherwise.
    #[cold]
    pub(crate) fn core(&self) -> &Core {
        self.own_or(|| self.root.keys.as_ref()?.get(&self.key)).unwrap_or(&self.overflow)
    }

    /// The key's own breaker, which is made if there is room now.
    #[cold]
    pub(crate) fn place(&self) -> Option<&Core> {
        self.own_or(|| self.root.keys.as_ref()?.insert(&self.root, &self.key).ok())
    }

    fn own_or(&self, find: impl FnOnce() -> Option<Arc<Core>>) -> Option<&Core> {
        let own = self.own.get().or_else(|| find().map(|core| self.own.get_or_init(|| core)));
        own.map(Arc::as_ref)
    }
}
