use std::sync::OnceLock;

use super::Registry;
use crate::breaker::Breaker;
use crate::config::{Fault, Place, Plan, RetryCounts, Setting, Stated, Value, name_fault};
use crate::keys::shorten;

/// One annotated function. The attribute makes one static of these in its body.
#[doc(hidden)]
pub struct Site {
    cached: OnceLock<Breaker>,
    pub(super) name: Name,
    /// The type name of an item declared inside the function.
    marker: fn() -> &'static str,
    pub(super) place: Place,
    pub(super) stated: &'static Stated,
}

/// What a function's breaker is called.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub enum Name {
    Given(&'static str),
    /// After the type of its `impl` block.
    OfType(fn() -> &'static str),
    OfFunction,
}

inventory::collect!(&'static Site);

impl Site {
    #[must_use]
    pub const fn new(
        name: Name,
        marker: fn() -> &'static str,
        place: Place,
        stated: &'static Stated,
    ) -> Self {
        Self { cached: OnceLock::new(), name, marker, place, stated }
    }

    /// # Panics
    /// At compile time, if `name` is no valid name.
    #[must_use]
    #[track_caller]
    pub const fn checked_name(name: &'static str) -> &'static str {
        match name_fault(name) {
            Some(problem) => panic!("{}", problem),
            None => name,
        }
    }

    /// # Panics
    /// At compile time, if `setting` is to blame for breaking a limit. The attribute calls this once
    /// for each option, from that option's place in the source.
    #[track_caller]
    pub const fn check(fault: Option<Fault>, setting: Setting) {
        if let Some(fault) = fault
            && fault.setting as u8 == setting as u8
        {
            panic!("{}", fault.problem);
        }
    }

    #[must_use]
    pub const fn plan(stated: &Stated, counts: RetryCounts) -> Plan {
        let mut plan = stated.plan();
        plan.retry_counts = counts;
        plan
    }

    /// # Panics
    /// At compile time, if `percent` could be meant as a fraction.
    #[must_use]
    #[track_caller]
    pub const fn checked_percent(percent: f64) -> Value {
        assert!(
            !(percent > 0.0 && percent < 1.0),
            "a number below 1 has two readings, as 0.5 could mean 50% or 0.5%: write \"50%\" or \"0.5%\""
        );
        Value::Percent(percent)
    }

    #[cfg(not(feature = "test-util"))]
    #[inline]
    #[must_use]
    pub fn breaker(&'static self) -> &'static Breaker {
        self.cached()
    }

    #[cfg(feature = "test-util")]
    #[must_use]
    pub fn breaker(&'static self) -> Breaker {
        crate::testing::current()
            .map_or_else(|| self.cached().clone(), |sandbox| sandbox.breaker_of(self))
    }

    #[inline]
    fn cached(&'static self) -> &'static Breaker {
        self.cached.get().unwrap_or_else(|| self.first_use())
    }

    #[cold]
    fn first_use(&'static self) -> &'static Breaker {
        // Not inside `get_or_init`: a log subscriber might call this very function.
        let breaker = Registry::global().breaker_of(self);
        self.cached.get_or_init(|| breaker)
    }

    /// The function's full path.
    pub(super) fn function(&self) -> String {
        let marker = (self.marker)();
        let path = marker.rsplit_once("::").map_or(marker, |(path, _)| path);
        let path = path.replace("::{{closure}}", "");
        shorten(&path)
    }
}
