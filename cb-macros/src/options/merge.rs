//! An impl block's options, and a method's own on top of them.

use proc_macro2::TokenStream;
use syn::Error;

use super::literal::Value;
use super::names::Kind;
use super::{Given, Options};

/// Each option, with those of the block that go when a method gives it.
const REPLACES: &[(&str, &[&str])] =
    &[("classify", &["is_failure"]), ("is_failure", &["classify"])];
const RETRY_OPTIONS: &[&str] = &["retries", "backoff", "max_backoff", "retry_if", "retry_counts"];

impl Options {
    /// These options, as a block's. `type_name` names the breaker if nothing else does.
    pub fn for_block(mut self, type_name: TokenStream) -> syn::Result<Self> {
        if let Some(skip) = self.name("skip") {
            return Err(Error::new(
                skip.span(),
                "`skip` goes on a method: to leave the whole block out, remove the attribute",
            ));
        }
        self.type_name = Some(type_name);
        Ok(self)
    }

    /// Whether this is `#[circuit_breaker(skip)]`.
    pub fn skips(&self) -> syn::Result<bool> {
        match self.name("skip") {
            Some(skip) if self.given.len() > 1 => Err(Error::new(
                skip.span(),
                "`skip` leaves the method unprotected: remove it, or the other options",
            )),
            skip => Ok(skip.is_some()),
        }
    }

    /// A block's options, with a method's `own` in place of their namesakes.
    pub fn for_method(&self, own: Self, returns_stream: bool) -> syn::Result<Self> {
        if let Some(setting) =
            own.given.iter().find(|given| given.is_breaker_setting()).filter(|_| !own.has("name"))
        {
            let option = &setting.option;
            let problem = format!(
                "`{option}` belongs to the breaker, which the block's methods share: state it on the block, \
                 or give this method its own `name`"
            );
            return Err(Error::new(option.span(), problem));
        }
        let never_retries = own
            .find("retries")
            .is_some_and(|given| matches!(given.setting, Some(Value::Count(0) | Value::Off)));
        let holds = |given: &&Given| {
            let option = given.option.to_string();
            let is_replaced = own.find(&option).is_some()
                || REPLACES
                    .iter()
                    .any(|(by, replaced)| own.has(by) && replaced.contains(&option.as_str()))
                || (own.has("policy") && !given.may_stand_beside_policy())
                || (own.has("name") && option == "policy");
            let is_moot = (never_retries && RETRY_OPTIONS.contains(&option.as_str()))
                || ((!returns_stream || !own.judges_streams())
                    && ["idle_timeout", "stream"].contains(&option.as_str()));
            !is_replaced && !is_moot
        };
        let mut given: Vec<_> = self.given.iter().filter(holds).cloned().collect();
        // With no `retries` at all, the method's arguments need not be `Clone`.
        given.extend(
            own.given.into_iter().filter(|given| !(never_retries && given.option == "retries")),
        );
        Ok(Self { given, type_name: self.type_name.clone() })
    }
}

impl Given {
    fn is_breaker_setting(&self) -> bool {
        matches!(self.kind, Kind::Setting(row) if row.is_shared)
    }

    /// A policy supplies the breaker and the function options.
    pub fn may_stand_beside_policy(&self) -> bool {
        ["policy", "key", "fallback", "stream", "crate"].iter().any(|option| self.option == option)
    }
}
