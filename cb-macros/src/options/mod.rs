//! Reads what is between the attribute's parentheses.

mod form;
mod literal;
mod names;
#[cfg(test)]
mod tests;

pub use literal::{Value, ungrouped};
use names::Kind;
pub use names::Unit;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{Error, Expr, ExprClosure, Ident, Lit, Token};

/// One `option = value`.
struct Given {
    option: Ident,
    kind: Kind,
    expr: Expr,
}

/// A number or duration, for cb-core to check and store.
pub struct Setting {
    pub variant: &'static str,
    pub value: Value,
    pub written: Expr,
}

pub enum Fallback<'a> {
    Path(&'a Expr),
    Closure(&'a ExprClosure),
}

#[derive(Default)]
pub struct Options {
    given: Vec<Given>,
    pub settings: Vec<Setting>,
}

impl Options {
    /// The name of `option` where it was written.
    pub fn name(&self, option: &str) -> Option<&Ident> {
        self.find(option).map(|given| &given.option)
    }

    pub fn value(&self, option: &str) -> Option<&Expr> {
        self.find(option).map(|given| &given.expr)
    }

    pub fn has(&self, option: &str) -> bool {
        self.find(option).is_some()
    }

    pub fn fallback(&self) -> Option<Fallback<'_>> {
        self.value("fallback").map(|expr| match ungrouped(expr) {
            Expr::Closure(closure) => Fallback::Closure(closure),
            _ => Fallback::Path(expr),
        })
    }

    pub fn falls_back_on_failure(&self) -> bool {
        self.value("fallback_on").and_then(string).is_some_and(|choice| choice == "failure")
    }

    pub fn counts_calls(&self) -> bool {
        self.value("retry_counts").and_then(string).is_some_and(|choice| choice == "calls")
    }

    /// The first of `timeout` and `deadline` that is given.
    pub fn time_limit(&self) -> Option<&Ident> {
        self.name("timeout").or(self.name("deadline"))
    }

    fn find(&self, option: &str) -> Option<&Given> {
        self.given.iter().find(|given| given.option == option)
    }

    /// Each option that is evaluated at compile time, with its value.
    pub fn constants(&self) -> impl Iterator<Item = (&Ident, &Expr)> {
        (self.given.iter())
            .filter(|given| matches!(given.kind, Kind::Name | Kind::Setting(..)))
            .map(|given| (&given.option, ungrouped(&given.expr)))
    }

    /// Those of `is_failure`, `classify` and `retry_if` that are closures, and so see the arguments.
    pub fn rule_closures(&self) -> impl Iterator<Item = &ExprClosure> {
        self.given.iter().filter_map(|given| match (given.kind, ungrouped(&given.expr)) {
            (Kind::Rule(_), Expr::Closure(closure)) => Some(closure),
            _ => None,
        })
    }

    fn add(&mut self, option: Ident, kind: Kind, expr: Expr) -> syn::Result<()> {
        if let Kind::Setting(variant, unit) = kind {
            let value = literal::value(&option, unit, &expr)?;
            self.settings.push(Setting { variant, value, written: expr.clone() });
        } else if let Some(problem) = form::problem(&option, kind, ungrouped(&expr)) {
            return Err(Error::new_spanned(expr, problem));
        }
        self.given.push(Given { option, kind, expr });
        Ok(())
    }
}

impl Parse for Options {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let mut options = Self::default();
        while !input.is_empty() {
            let option = Ident::parse_any(input).map_err(|error| {
                Error::new(error.span(), "expected an option, such as `name = \"payments\"`")
            })?;
            let kind = names::kind_of(&option)?;
            if options.has(&option.to_string()) {
                return Err(Error::new(
                    option.span(),
                    format!("`{option}` is given twice: remove one"),
                ));
            }
            if input.parse::<Token![=]>().is_err() || input.is_empty() || input.peek(Token![,]) {
                return Err(Error::new(
                    option.span(),
                    format!("`{option}` needs a value: write `{option} = ..`"),
                ));
            }
            if input.peek(Lit)
                && input.peek2(Token![%])
                && kind == Kind::Setting("FailureRate", Unit::Percent)
            {
                return Err(input.error("a percentage goes in quotes, as in \"50%\""));
            }
            options.add(option, kind, input.parse()?)?;
            if !input.is_empty() && input.parse::<Token![,]>().is_err() {
                return Err(input.error("options are separated by commas: add `,` before this"));
            }
        }
        Ok(options)
    }
}

/// The text of `expr`, if it is a string literal.
pub fn string(expr: &Expr) -> Option<String> {
    match ungrouped(expr) {
        Expr::Lit(syn::ExprLit { lit: Lit::Str(text), .. }) => Some(text.value()),
        _ => None,
    }
}
