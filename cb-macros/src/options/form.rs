//! Checks the form of the values that are not numbers or durations.

use quote::{ToTokens, quote};
use syn::{Expr, Ident, ItemUse};

use super::names::Kind;
use super::{flag, string};

/// What is wrong with `option = expr`, and how to fix it.
pub fn problem(option: &Ident, kind: Kind, expr: &Expr) -> Option<String> {
    if let (Kind::Fallback | Kind::Rule(_) | Kind::Path | Kind::Policy, Some(path)) =
        (kind, string(expr))
    {
        return Some(format!("`{option}` takes a path, not a string: write `{option} = {path}`"));
    }
    match (kind, expr) {
        (Kind::Name, Expr::Lit(_)) if string(expr).is_none() => {
            Some("`name` is a string, such as \"payments\"".to_owned())
        }
        (Kind::Key | Kind::Policy, Expr::Closure(_)) => {
            Some(format!("`{option}` is an expression over the arguments: drop the `|..|`"))
        }
        (Kind::Switch, _) => {
            flag(expr).is_none().then(|| format!("`{option}` is either `true` or `false`"))
        }
        (Kind::Rule(parameter), Expr::Closure(closure)) => {
            (closure.inputs.len() != 1 || closure.asyncness.is_some()).then(|| {
                format!("`{option}` is a sync closure of one parameter: write `|{parameter}| ..`")
            })
        }
        (Kind::Name | Kind::Key | Kind::Policy | Kind::Skip | Kind::Setting(..), _)
        | (Kind::Fallback, Expr::Closure(_))
        | (Kind::Fallback | Kind::Rule(_), Expr::Path(_)) => None,
        (Kind::Fallback | Kind::Rule(_), Expr::Field(field))
            if field.base.to_token_stream().to_string() == "self" =>
        {
            let method = field.member.to_token_stream();
            Some(match kind {
                Kind::Rule(it) => {
                    format!("`{option}` needs a closure: write `|{it}| self.{method}({it})`")
                }
                _ => format!("a method is named by its path: write `Self::{method}`"),
            })
        }
        (Kind::Fallback, _) => Some(
            "`fallback` takes a function's path or a closure: put `|cause|` or `|_|` before this"
                .to_owned(),
        ),
        (Kind::Rule(parameter), _) => Some(format!(
            "`{option}` takes a function's path or a closure: write `|{parameter}| ..`"
        )),
        (Kind::Path, _) => (syn::parse2::<ItemUse>(quote!(use #expr as cb;)).is_err())
            .then(|| "`crate` takes the path to cb-core, such as `::breakers`".to_owned()),
        (Kind::Choice(choices @ [first, second]), _) => string(expr)
            .is_none_or(|choice| !choices.contains(&choice.as_str()))
            .then(|| format!("`{option}` is either \"{first}\" or \"{second}\"")),
    }
}
