//! Mistakes that only show when options are set beside each other or beside the function.

use syn::{Error, Expr, ExprClosure, Ident, Stmt};

use crate::function::{Flavor, Function, mutable_borrow, names_in};
use crate::options::{Fallback, Options, string, ungrouped};
use crate::tokens::{Mentions, ends_in};

/// Each option that means nothing without another. cb-core checks those that builders share.
const NEEDS: &[(&str, &str, &str)] = &[
    ("fallback_on", "fallback", "add the function to fall back to"),
    ("retry_if", "retries", "add how many, such as 2"),
    ("retry_counts", "retries", "add how many, such as 2"),
    ("max_keys", "key", "add an expression over the arguments, such as `key = host`"),
];

pub fn validate(options: &Options, function: &Function) -> syn::Result<()> {
    among_options(options)?;
    beside_signature(options, function)?;
    beside_arguments(options, function)
}

fn among_options(options: &Options) -> syn::Result<()> {
    if let Some(skip) = options.name("skip") {
        let problem = "`skip` is for a method whose `impl` block has `#[circuit_breaker]`: remove the attribute";
        return Err(Error::new(skip.span(), problem));
    }
    if let Some(option) = options.displaced_by_policy().filter(|_| options.has("policy")) {
        let problem = format!(
            "`policy` supplies the breaker and the function options, so `{option}` cannot stand beside it: \
             set that on the policy or its breaker"
        );
        return Err(Error::new(option.span(), problem));
    }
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
    Ok(())
}

fn beside_signature(options: &Options, function: &Function) -> syn::Result<()> {
    if let Some(hedge) = options.name("hedge") {
        if !function.is_async() {
            let problem = "`hedge` needs an async function, to run two attempts at once: make it `async`, or use `retries`";
            return Err(Error::new(hedge.span(), problem));
        }
        if function.borrows_mutably() {
            let problem = "`hedge` runs two attempts at once, which cannot share a `&mut` argument: take `&` instead";
            return Err(Error::new(hedge.span(), problem));
        }
    }
    if let Some(option) = options.first_of(&["idle_timeout", "stream"]) {
        if function.stream.is_none() && options.judges_streams() {
            let problem = format!(
                "`{option}` needs a function that returns `Result<S, E>`, where `S` is written `impl Stream`, \
                 `BoxStream` or `Pin<Box<dyn Stream>>` and its items are `Result`s: write it so, or use `call_stream`"
            );
            return Err(Error::new(option.span(), problem));
        }
        if option == "idle_timeout" && !options.judges_streams() {
            let problem =
                "with `stream = false` nothing watches the stream: remove that, or `idle_timeout`";
            return Err(Error::new(option.span(), problem));
        }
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
    if let Some(option) = options.first_of(&["retries", "policy"])
        && function.borrows_mutably()
        && let Some(borrow) = mutable_borrow(&function.output)
    {
        let problem = format!(
            "with `{option}`, the result cannot borrow from a `&mut` argument, which the \
                       next attempt needs: return an owned value or an index"
        );
        return Err(Error::new_spanned(borrow, problem));
    }
    Ok(())
}

fn beside_arguments(options: &Options, function: &Function) -> syn::Result<()> {
    let arguments = function.arguments();
    for (option, value) in options.constants() {
        if let Some(problem) = not_constant(option, value, function, &arguments) {
            return Err(Error::new_spanned(value, problem));
        }
    }
    if let Some(key) = options.value("key") {
        quoted_key(key, &arguments)?;
    }
    match options.fallback() {
        Some(Fallback::Closure(closure)) => fallback_closure(closure, function, &arguments),
        Some(Fallback::Path(_)) => hidden_argument(function, &arguments),
        None => Ok(()),
    }
}

/// The compiler would refuse these too, but in terms of items that the user never wrote.
fn not_constant(
    option: &Ident,
    value: &Expr,
    function: &Function,
    arguments: &[Ident],
) -> Option<String> {
    let mentions = match value {
        Expr::Macro(call) if ends_in(&call.mac.path, &["format"]) => None,
        Expr::Lit(_) | Expr::Macro(_) => return None,
        _ => Some(Mentions::of(value)),
    };
    let Some(mentions) = mentions.filter(|mentions| !mentions.any(arguments)) else {
        let fix = if option == "name" {
            "for one breaker per value, give a fixed name and `key = ..`"
        } else {
            "use a `const`, or build a `Policy` at run time and write `policy = ..`"
        };
        return Some(format!("`{option}` is fixed at compile time: {fix}"));
    };
    let generics = &function.item.sig.generics;
    let parameters = (generics.type_params().map(|parameter| parameter.ident.to_string()))
        .chain(generics.const_params().map(|parameter| parameter.ident.to_string()));
    if let Some(generic) =
        parameters.chain(["Self".to_owned()]).find(|name| mentions.has_type(name))
    {
        return Some(format!(
            "`{option}` cannot depend on `{generic}`, as all instantiations share one breaker: \
             name a concrete type or a free `const`"
        ));
    }
    let Expr::Path(path) = value else { return None };
    let word = path.path.get_ident()?.to_string();
    (option == "name" && word.starts_with(char::is_lowercase))
        .then(|| format!("`name` is a string: write `\"{word}\"`"))
}

/// `key = "host"` would compile, and put every host under one key.
fn quoted_key(key: &Expr, arguments: &[Ident]) -> syn::Result<()> {
    let text = string(key).unwrap_or_default();
    let meant = text.trim_matches(['#', '{', '}']);
    if arguments.iter().any(|argument| argument == meant) {
        let problem =
            format!("this is one key for every call: write `key = {meant}`, with no quotes");
        return Err(Error::new_spanned(key, problem));
    }
    Ok(())
}

/// The fallback runs in the async block, where it would be handed the local and not the argument.
fn hidden_argument(function: &Function, arguments: &[Ident]) -> syn::Result<()> {
    if function.flavor != Flavor::AsyncTail {
        return Ok(());
    }
    let mut locals = function.item.block.stmts.iter().flat_map(|statement| match statement {
        Stmt::Local(local) => names_in(&local.pat),
        _ => Vec::new(),
    });
    locals.find(|local| arguments.contains(local)).map_or(Ok(()), |local| {
        let problem = "this hides an argument that the fallback function takes: \
                       rename it, or use a fallback closure";
        Err(Error::new(local.span(), problem))
    })
}

fn fallback_closure(
    closure: &ExprClosure,
    function: &Function,
    arguments: &[Ident],
) -> syn::Result<()> {
    let shadows = |parameter| names_in(parameter).iter().any(|name| arguments.contains(name));
    if closure.inputs.len() > 1 || closure.inputs.iter().any(shadows) {
        let problem = "a fallback closure takes only the cause, and sees the arguments by name: write `|cause| ..`";
        return Err(Error::new_spanned(&closure.inputs, problem));
    }
    let asyncness = match ungrouped(&closure.body) {
        Expr::Async(block) => Some(block.async_token),
        _ => closure.asyncness,
    };
    match asyncness {
        Some(keyword) if !function.is_async() => Err(Error::new_spanned(
            keyword,
            "a sync function needs a sync fallback: remove `async`, or make the function `async`",
        )),
        _ => Ok(()),
    }
}
