//! The latest changes of state.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use cb_core::{Registry, Subscription, Transition};
use serde::Serialize;

use crate::lock;
use crate::view::timestamp;

const KEPT: usize = 1000;

#[derive(Clone, Serialize)]
pub(crate) struct TransitionView {
    name: String,
    key: Option<String>,
    from: &'static str,
    to: &'static str,
    reason: &'static str,
    /// RFC 3339, to set beside logs.
    at: String,
}

impl TransitionView {
    fn new(transition: &Transition) -> Self {
        Self {
            name: transition.name.clone(),
            key: transition.key.clone(),
            from: transition.from.as_str(),
            to: transition.to.as_str(),
            reason: transition.reason.as_str(),
            at: timestamp(transition.at),
        }
    }
}

pub(crate) struct Transitions {
    /// Newest first.
    kept: Arc<Mutex<VecDeque<TransitionView>>>,
    _subscription: Subscription,
}

impl Transitions {
    pub(crate) fn follow(registry: &Registry) -> Self {
        let kept = Arc::<Mutex<VecDeque<_>>>::default();
        let shared = Arc::clone(&kept);
        let subscription = registry.subscribe(move |transition| {
            let view = TransitionView::new(transition);
            let mut kept = lock(&shared);
            kept.truncate(KEPT - 1);
            kept.push_front(view);
        });
        Self { kept, _subscription: subscription }
    }

    pub(crate) fn latest(&self, name: Option<&str>, limit: usize) -> Vec<TransitionView> {
        lock(&self.kept)
            .iter()
            .filter(|view| name.is_none_or(|name| view.name == name))
            .take(limit)
            .cloned()
            .collect()
    }
}
