//! Reads what is between the attribute's parentheses.

mod form;
mod literal;
mod merge;
mod names;
#[cfg(test)]
mod tests;

pub use literal::{Value, ungrouped};
use names::Kind;
pub use names::Unit;
use proc_macro2::TokenStream;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{Error, Expr, ExprClosure, Ident, Lit, Token};

/// One `option = value`.
#[derive(Clone)]
struct Given {
    option: Ident,
    kind: Kind,
    expr: Expr,
    /// The value, if the option is one of cb-core's `Setting`s.
    setting: Option<Value>,
}

/// A value for cb-core to check and store.
pub struct Setting<'a> {
    pub variant: &'static str,
    pub value: &'a Value,
    pub written: &'a Expr,
}

pub enum Fallback<'a> {
    Path(&'a Expr),
    Closure(&'a ExprClosure),
}

#[derive(Default)]
pub struct Options {
    given: Vec<Given>,
    /// In an impl block, a function that gives the type's name.
    pub type_name: Option<TokenStream>,
}

impl Options {
    /// The name of `option` where it was written, unless it is a function option that is `"off"`.
    pub fn name(&self, option: &str) -> Option<&Ident> {
        self.in_force().find(|given| given.option == option).map(|given| &given.option)
    }

    pub fn value(&self, option: &str) -> Option<&Expr> {
        self.find(option).map(|given| &given.expr)
    }

    pub fn has(&self, option: &str) -> bool {
        self.name(option).is_some()
    }

    pub fn is_empty(&self) -> bool {
        self.given.is_empty()
    }

    /// The first of `options` that is given.
    pub fn first_of(&self, options: &[&str]) -> Option<&Ident> {
        options.iter().find_map(|option| self.name(option))
    }

    pub fn settings(&self) -> impl Iterator<Item = Setting<'_>> {
        self.in_force().filter_map(|given| match (given.kind, &given.setting) {
            (Kind::Setting(row), Some(value)) => {
                Some(Setting { variant: row.variant, value, written: &given.expr })
            }
            _ => None,
        })
    }

    pub fn fallback(&self) -> Option<Fallback<'_>> {
        self.value("fallback").map(|expr| match ungrouped(expr) {
            Expr::Closure(closure) => Fallback::Closure(closure),
            _ => Fallback::Path(expr),
        })
    }

    /// Whether the fallback may run after the body has. With a policy, that is known only at run time.
    pub fn falls_back_on_failure(&self) -> bool {
        self.value("fallback_on").and_then(string).is_some_and(|choice| choice == "failure")
            || (self.has("policy") && self.has("fallback"))
    }

    pub fn counts_calls(&self) -> bool {
        self.value("retry_counts").and_then(string).is_some_and(|choice| choice == "calls")
    }

    pub fn judges_streams(&self) -> bool {
        self.value("stream").and_then(flag).unwrap_or(true)
    }

    /// The first of `timeout` and `deadline` that is given.
    pub fn time_limit(&self) -> Option<&Ident> {
        self.first_of(&["timeout", "deadline"])
    }

    /// Whether the body may run more than once.
    pub fn repeats(&self) -> bool {
        self.first_of(&["retries", "hedge", "policy"]).is_some()
    }

    /// The first option that a policy would supply.
    pub fn displaced_by_policy(&self) -> Option<&Ident> {
        self.given.iter().find(|given| !given.may_stand_beside_policy()).map(|given| &given.option)
    }

    fn find(&self, option: &str) -> Option<&Given> {
        self.given.iter().find(|given| given.option == option)
    }

    fn in_force(&self) -> impl Iterator<Item = &Given> {
        self.given.iter().filter(|given| {
            !matches!((given.kind, &given.setting), (Kind::Setting(row), Some(Value::Off)) if !row.is_shared)
        })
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
}

impl Parse for Given {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let option = Ident::parse_any(input).map_err(|error| {
            Error::new(error.span(), "expected an option, such as `name = \"payments\"`")
        })?;
        let kind = names::kind_of(&option)?;
        if kind == Kind::Skip {
            return Ok(Self {
                option,
                kind,
                expr: Expr::Verbatim(TokenStream::new()),
                setting: None,
            });
        }
        if input.parse::<Token![=]>().is_err() || input.is_empty() || input.peek(Token![,]) {
            return Err(Error::new(
                option.span(),
                format!("`{option}` needs a value: write `{option} = ..`"),
            ));
        }
        let is_percent = matches!(kind, Kind::Setting(row) if row.unit == Unit::Percent);
        if is_percent && input.peek(Lit) && input.peek2(Token![%]) {
            return Err(input.error("a percentage goes in quotes, as in \"50%\""));
        }
        let expr = input.parse()?;
        if let Some(problem) = form::problem(&option, kind, ungrouped(&expr)) {
            return Err(Error::new_spanned(expr, problem));
        }
        let setting = match kind {
            Kind::Setting(row) => Some(literal::value(&option, row, &expr)?),
            _ => None,
        };
        Ok(Self { option, kind, expr, setting })
    }
}

impl Parse for Options {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let mut options = Self::default();
        while !input.is_empty() {
            let given: Given = input.parse()?;
            let option = &given.option;
            if options.find(&option.to_string()).is_some() {
                return Err(Error::new(
                    option.span(),
                    format!("`{option}` is given twice: remove one"),
                ));
            }
            options.given.push(given);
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

fn flag(expr: &Expr) -> Option<bool> {
    match ungrouped(expr) {
        Expr::Lit(syn::ExprLit { lit: Lit::Bool(flag), .. }) => Some(flag.value),
        _ => None,
    }
}
