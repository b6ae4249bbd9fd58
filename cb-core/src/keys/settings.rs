//! The settings of the keys that have overrides of their own.

use std::collections::HashMap;
use std::sync::Arc;

use smol_str::SmolStr;

use super::credentials::Secret;
use super::text::stored;
use crate::config::Settings;

#[derive(Default)]
pub(crate) struct KeySettings {
    /// Kept because a new secret changes how a key with credentials is stored.
    as_written: Vec<(String, Arc<Settings>)>,
    as_stored: HashMap<SmolStr, Arc<Settings>>,
}

impl KeySettings {
    pub(crate) fn new<'a>(keys: impl Iterator<Item = (&'a str, Settings)>) -> Self {
        let as_written = keys.map(|(key, settings)| (key.to_owned(), Arc::new(settings))).collect();
        Self { as_written, as_stored: HashMap::new() }
    }

    pub(crate) fn stored_under(mut self, secret: Secret) -> Self {
        let written = self.as_written.iter();
        // A handle that was made before there was a secret keeps its local tag.
        let under_both = |(key, settings): &(String, Arc<Settings>)| {
            [secret, Secret::Local].map(|secret| (stored(key, || secret), Arc::clone(settings)))
        };
        self.as_stored = written.flat_map(under_both).collect();
        self
    }

    pub(super) fn get(&self, key: &str) -> Option<&Arc<Settings>> {
        self.as_stored.get(key)
    }
}
