//! Writes the protected function, which carries out the steps that cb-core's engine decides:
//!
//! ```text
//! let mut call = Call::new(SITE.breaker(), PLAN);
//! let cause = loop {
//!     if let Err(rejection) = call.next_step().wait(call.attempt()).await { break rejection }
//!     let ended = call.watch(async move { BODY }).await;
//!     if call.settle(&ended) == Settled::Last { return call.result(ended) }
//! };
//! FALLBACK
//! ```
//!
//! Without retries there is no loop, so the body and the fallback can each own the arguments.

mod attributes;
mod body;
mod fallback;
mod receiver;
mod site;
mod steps;
mod stream;
mod variables;

use body::{Body, Handover};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use steps::Steps;
use syn::{Block, Expr, ExprClosure, Stmt};
pub use variables::Passing;
use variables::{Needs, Variables};

use crate::function::{Flavor, Function, names_in};
use crate::options::{Fallback, Options};
use crate::tokens::{Mentions, generated_at};

pub fn expand(options: &Options, mut function: Function) -> syn::Result<TokenStream> {
    let (whole, closure) = match options.fallback() {
        Some(Fallback::Closure(closure)) => (false, Some(&closure.body)),
        path => (path.is_some(), None),
    };
    let (key, policy) = (options.value("key"), options.value("policy"));
    let rules: Vec<_> = options.rule_closures().map(captures).collect();
    let needs = Needs { whole, named: Mentions::of(&quote!(#key, #policy, #closure)), rules };
    let (names, borrows_mutably) = (function.arguments(), function.borrows_mutably());
    let variables = Variables::of(&mut function, &needs)?;
    let in_policy = Mentions::of(&policy);
    let stream = function.stream.take().filter(|_| options.judges_streams());

    let (flavor, output) = (function.flavor, &function.output.clone());
    let steps = Steps {
        options,
        is_async: function.is_async(),
        borrows_mutably: borrows_mutably
            || variables.list.iter().any(|variable| variable.passing.is_reborrow()),
        returns_stream: stream.is_some(),
        clones_policy: (variables.list.iter())
            .any(|variable| variable.passing != Passing::Copy && in_policy.any(&variable.names)),
        output,
        // One span for all of it: the compiler then reports a fault of the return type once, and there.
        span: generated_at(function.output_span),
    };
    let block = function.body();
    let original =
        Block { brace_token: block.brace_token, stmts: std::mem::take(&mut block.stmts) };
    let body = Body { options, flavor, output, needs: &needs };
    let (attempt, Handover { start, take_back, .. }) = body.expand(original, &variables.list);

    let site = site::site(options, steps.is_async);
    let typed_return = (flavor == Flavor::AsyncTail).then(|| body::typed_return(output));
    let (breaker, attempts) = (steps.breaker(), steps.attempts(&attempt));
    let ending = steps.ending(&variables.arguments, &names);
    let mut call = quote!(#start #attempts #take_back #ending);
    if let Some(stream) = &stream {
        call = steps.protect_stream(stream, &body.copies_for_rules(&variables.list), &call);
    }
    block.stmts.push(Stmt::Expr(Expr::Verbatim(quote!(#site #typed_return #breaker #call)), None));
    Ok(function.item.into_token_stream())
}

fn captures(closure: &ExprClosure) -> Mentions {
    let parameters: Vec<_> = closure.inputs.iter().flat_map(names_in).collect();
    Mentions::of(&closure.body).without(&parameters)
}
