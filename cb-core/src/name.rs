//! A breaker's name, in a form that every rejection can carry for free.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, Mutex, PoisonError};

use crate::aside::Rare;

/// How many names of unregistered breakers are kept for the life of the process.
const MAX_INTERNED: usize = 1024;

/// Two words: a thin pointer keeps errors small.
#[derive(Clone)]
pub(crate) enum Name {
    /// Cloned with no reference count for threads to fight over.
    Permanent(&'static String),
    /// A bare `Arc` would force every result that can hold our error into memory.
    Counted(Rare<Arc<String>>),
}

impl Name {
    /// For a breaker that is never freed.
    pub(crate) fn permanent(name: &str) -> Self {
        Self::Permanent(Box::leak(Box::new(name.to_owned())))
    }

    /// Programs use a handful of names. One that makes them without end leaks only the first few.
    pub(crate) fn new(name: &str) -> Self {
        static INTERNED: Mutex<BTreeSet<&'static String>> = Mutex::new(BTreeSet::new());

        let name = name.to_owned();
        let mut interned = INTERNED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = interned.get(&name) {
            return Self::Permanent(known);
        }
        if interned.len() >= MAX_INTERNED {
            return Self::Counted(Rare::new(Arc::new(name)));
        }
        let name = Box::leak(Box::new(name));
        interned.insert(name);
        Self::Permanent(name)
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        match self {
            Self::Permanent(name) => name,
            Self::Counted(name) => name.get().expect("it is made full"),
        }
    }
}

impl PartialEq for Name {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl Eq for Name {}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&**self, f)
    }
}
