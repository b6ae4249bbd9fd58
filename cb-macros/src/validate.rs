//! Mistakes that only show when options are set beside each other or beside the function.

use syn::{Error, FnArg};

use crate::function::{Function, names_in};
use crate::options::{Fallback, Options};

/// Each option that means nothing without another. cb-core checks those that builders share.
const NEEDS: &[(&str, &str, &str)] = &[
    ("fallback_on", "fallback", "add the function to fall back to"),
    ("retry_if", "retries", "add how many, such as 2"),
    ("retry_counts", "retries", "add how many, such as 2"),
    ("max_keys", "key", "add an expression over the arguments, such as `key = host`"),
];

pub fn validate(options: &Options, function: &Function) -> syn::Result<()> {
    for (option, needed, fix) in NEEDS {
        if let Some(name) = options.name(option)
            && !options.has(needed)
        {
            return Err(Error::new(name.span(), format!("`{option}` needs `{needed}`: {fix}")));
        }
    }
    if let Some(classify) = options.name("classify")
        && options.has("is_failure")
    {
        return Err(Error::new(
            classify.span(),
            "`classify` replaces `is_failure`: keep only one of them",
        ));
    }
    if let Some(limit) = options.time_limit()
        && !function.is_async()
    {
        let problem = format!(
            "`{limit}` needs an async function, because a thread cannot be interrupted: \
             use `slow_call` to count long calls as failures"
        );
        return Err(Error::new(limit.span(), problem));
    }
    match options.fallback() {
        Some(Fallback::Closure(closure)) => fallback_closure(closure, function),
        _ => Ok(()),
    }
}

fn fallback_closure(closure: &syn::ExprClosure, function: &Function) -> syn::Result<()> {
    let arguments: Vec<_> = (function.item.sig.inputs.iter())
        .flat_map(|input| match input {
            FnArg::Typed(typed) => names_in(&typed.pat),
            FnArg::Receiver(_) => Vec::new(),
        })
        .collect();
    let shadows = |parameter| names_in(parameter).iter().any(|name| arguments.contains(name));
    if closure.inputs.len() > 1 || closure.inputs.iter().any(shadows) {
        let problem = "a fallback closure takes only the cause, and sees the arguments by name: write `|cause| ..`";
        return Err(Error::new_spanned(&closure.inputs, problem));
    }
    match closure.asyncness {
        Some(keyword) if !function.is_async() => Err(Error::new_spanned(
            keyword,
            "a sync function needs a sync fallback: remove `async`, or make the function `async`",
        )),
        _ => Ok(()),
    }
}
