use std::sync::OnceLock;

use super::Registry;
use crate::breaker::shorten;
use crate::driver::Plan;
use crate::settings::{Stated, name_fault};
use crate::{Breaker, Place, RetryCounts, Setting};

/// One annotated function. The attribute makes one static of these in its body.
#[doc(hidden)]
pub struct Site {
    cached: OnceLock<Breaker>,
    pub(super) name: Option<&'static str>,
    /// The type name of an item declared inside the function.
    marker: fn() -> &'static str,
    pub(super) place: Place,
    pub(super) stated: Stated,
}

inventory::collect!(&'static Site);

impl Site {
    #[must_use]
    pub const fn new(
        name: Option<&'static str>,
        marker: fn() -> &'static str,
        place: Place,
        stated: &Stated,
    ) -> Self {
        Self { cached: OnceLock::new(), name, marker, place, stated: *stated }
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
    pub const fn check(stated: &Stated, setting: Setting) {
        if let Some(fault) = stated.fault()
            && fault.setting as u8 == setting as u8
        {
            panic!("{}", fault.problem);
        }
    }

    #[must_use]
    pub const fn plan(stated: &Stated, counts: RetryCounts) -> Plan {
        Plan::new(stated, counts)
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
