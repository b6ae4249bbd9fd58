//! Writes the protected function. Every function gets the same loop over cb-core's driver:
//!
//! ```text
//! let call = Call::planned(SITE.breaker(), PLAN);
//! let cause = loop {
//!     let (call, admission) = call.admit().await;
//!     if let Err(rejection) = admission { break rejection }
//!     let (call, attempt) = call.watch(async move { BODY }).await;
//!     return call.settle(attempt);          // or `continue`, when the driver says to retry
//! };
//! FALLBACK
//! ```
//!
//! Without retries it never goes round, so the body and the fallback can each own the arguments.

mod attributes;
mod body;
mod driver;
mod fallback;
mod receiver;
mod site;
mod variables;

use body::{Body, Handover};
use driver::Driver;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Block, Expr, ExprClosure, Stmt};
use variables::{Needs, Variables};

use crate::function::{Flavor, Function, names_in};
use crate::options::{Fallback, Options};
use crate::tokens::{Mentions, generated_at};

pub fn expand(options: &Options, mut function: Function) -> syn::Result<TokenStream> {
    let (whole, closure) = match options.fallback() {
        Some(Fallback::Closure(closure)) => (false, Some(&closure.body)),
        path => (path.is_some(), None),
    };
    let key = options.value("key");
    let rules: Vec<_> = options.rule_closures().map(captures).collect();
    let needs = Needs { whole, named: Mentions::of(&quote!(#key, #closure)), rules };
    let names = function.arguments();
    let variables = Variables::of(&mut function, &needs)?;

    let (flavor, is_async, output) =
        (function.flavor, function.is_async(), &function.output.clone());
    // One span for all of it: the compiler then reports a fault of the return type once, and there.
    let span = generated_at(function.output_span);
    let block = function.body();
    let original =
        Block { brace_token: block.brace_token, stmts: std::mem::take(&mut block.stmts) };
    let (attempt, Handover { start, take_back, .. }) =
        Body { options, flavor, output, needs: &needs }.expand(original, &variables.list);

    let site = site::site(options, is_async);
    let typed_return = (flavor == Flavor::AsyncTail).then(|| body::typed_return(output));
    let driver = Driver { options, is_async, output, span };
    let (breaker, attempts) = (driver.breaker(), driver.attempts(&attempt));
    let ending = driver.ending(&variables.arguments, &names);
    block.stmts.push(Stmt::Expr(
        Expr::Verbatim(quote!(#site #typed_return #breaker #start #attempts #take_back #ending)),
        None,
    ));
    Ok(function.item.into_token_stream())
}

fn captures(closure: &ExprClosure) -> Mentions {
    let parameters: Vec<_> = closure.inputs.iter().flat_map(names_in).collect();
    Mentions::of(&closure.body).without(&parameters)
}
