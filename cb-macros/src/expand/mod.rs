//! Writes the protected function. Every function gets the same loop over cb-core's driver:
//!
//! ```text
//! let mut call = Call::planned(SITE.breaker(), PLAN);
//! let cause = loop {
//!     if let Err(rejection) = call.admit().await { break rejection }
//!     let attempt = call.watch(async move { BODY }).await;
//!     return call.settle(attempt);          // or `continue`, when the driver says to retry
//! };
//! FALLBACK
//! ```
//!
//! Without retries it never goes round, so the body and the fallback can each own the arguments.

mod attributes;
mod body;
mod fallback;
mod receiver;
mod site;
mod variables;

use body::{Body, Handover};
use fallback::Ending;
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Block, Expr, ExprClosure, Ident, Stmt, Type};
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
    let (call, attempts) = (driver.call(), driver.attempts(&attempt));
    let ending = Ending { options, is_async, output, span }.expand(&variables.arguments, &names);
    block.stmts.push(Stmt::Expr(
        Expr::Verbatim(quote!(#site #typed_return #call #start #attempts #take_back #ending)),
        None,
    ));
    Ok(function.item.into_token_stream())
}

fn captures(closure: &ExprClosure) -> Mentions {
    let parameters: Vec<_> = closure.inputs.iter().flat_map(names_in).collect();
    Mentions::of(&closure.body).without(&parameters)
}

struct Driver<'a> {
    options: &'a Options,
    is_async: bool,
    output: &'a Type,
    span: Span,
}

impl Driver<'_> {
    /// Declares `__cb_call`, whose type holds only what the options ask for.
    fn call(&self) -> TokenStream {
        let Self { options, span, .. } = *self;
        let breaker = options.value("key").map_or_else(
            || quote!(__CB_SITE.breaker()),
            |key| {
                quote_spanned! {generated_at(key.span())=> {
                    use __cb::expansion::{ByDisplay as _, ByInteger as _, ByStr as _, ByStrRef as _};
                    (&&&__cb::expansion::Key(&(#key))).keyed(&__CB_SITE.breaker())
                }}
            },
        );
        let limits = if options.time_limit().is_some() {
            quote!(expansion::Timed)
        } else {
            quote!(driver::Untimed)
        };
        let retries = match (options.has("retries"), self.is_async, options.has("classify")) {
            (false, ..) => quote!(driver::Once),
            (true, false, _) => quote!(driver::Retry<::core::result::Result<_, _>, _>),
            (true, true, false) => {
                quote!(driver::Retry<__cb::expansion::Kept<__cb::expansion::Nothing, _>, _>)
            }
            (true, true, true) => {
                quote!(driver::Retry<__cb::expansion::Kept<__cb::expansion::AsIs<_>, _>, _>)
            }
        };
        let plan = site::plan(options);
        quote_spanned! {span=>
            let mut __cb_call = __cb::driver::Call::<_, __cb::#limits, __cb::#retries>::planned(#breaker, #plan);
        }
    }

    /// Returns from the function, or declares `__cb_cause` for the fallback.
    fn attempts(&self, attempt: &TokenStream) -> TokenStream {
        let Self { options, output, span, .. } = *self;
        // Paths and not methods, which a blanket trait in the user's scope could take over.
        let call = quote_spanned!(span=> __cb::driver::Call);
        let (may_be_refused, admit, run) = if self.is_async {
            (
                Some(quote_spanned!(span=> if !#call::pass(&mut __cb_call))),
                quote_spanned!(span=> #call::admit(&mut __cb_call).await),
                quote_spanned!(span=> #call::watch(&mut __cb_call, { #attempt }).await),
            )
        } else {
            (
                None,
                quote_spanned!(span=> #call::admit_blocking(&mut __cb_call)),
                quote_spanned!(span=> #call::run(&mut __cb_call, { #attempt })),
            )
        };
        let is_failure = options
            .value("is_failure")
            .map(|rule| quote_spanned!(generated_at(rule.span())=> .failing_if(#rule)));
        let classify = options
            .value("classify")
            .map(|rule| quote_spanned!(generated_at(rule.span())=> .classify(#rule)));
        let (settle, exit) = (self.settle(), self.exit());
        let last_failure = options.has("retries").then(|| {
            quote_spanned!(span=> if let ::core::option::Option::Some(__cb_attempt) = #call::last_failure(&mut __cb_call) { #exit })
        });
        let cause = options
            .falls_back_on_failure()
            .then(|| quote_spanned!(span=> __cb::CallError::Breaker));
        quote_spanned! {span=>
            let __cb_cause = loop {
                #may_be_refused {
                    if let ::core::result::Result::Err(__cb_rejection) = #admit {
                        #last_failure
                        break #cause(__cb_rejection);
                    }
                }
                let __cb_ended = #run;
                let __cb_attempt = __cb::expansion::attempt::<#output, _, _, _>(__cb_ended) #is_failure #classify;
                #settle
                #exit
            };
        }
    }

    fn settle(&self) -> TokenStream {
        let Self { options, span, .. } = *self;
        if !options.has("retries") {
            return quote_spanned!(span=> let __cb_attempt = __cb::driver::Call::settle(&mut __cb_call, __cb_attempt););
        }
        let retry_if = options
            .value("retry_if")
            .map_or_else(|| quote_spanned!(span=> |_| true), Expr::to_token_stream);
        let settle = Ident::new("settle_or_retry", generated_at(retry_if.span()));
        let keep = self.is_async.then(|| {
            quote_spanned! {span=> {
                use __cb::expansion::KeptAsIs as _;
                __cb::expansion::keep_as(&__cb_call, __cb_attempt.error_stand_in());
            }}
        });
        quote_spanned! {span=>
            #keep
            let ::core::option::Option::Some(__cb_attempt) = (&mut __cb_call).#settle(__cb_attempt, #retry_if) else {
                continue;
            };
        }
    }

    /// Leaves the loop with the call's last attempt.
    fn exit(&self) -> TokenStream {
        let Self { options, output, span, .. } = *self;
        let (split, otherwise) = if options.falls_back_on_failure() {
            (
                quote_spanned!(span=> unless_failed(__cb::driver::Call::breaker(&__cb_call))),
                quote_spanned!(span=> break __cb_other),
            )
        } else if options.time_limit().is_some() {
            let error = quote_spanned!(span=> ::core::convert::Into::into(__cb_other));
            (
                quote_spanned!(span=> into_inner()),
                quote_spanned!(span=> return __cb::expansion::raise::<#output, _, _, _>(#error)),
            )
        } else {
            (quote_spanned!(span=> into_inner()), quote_spanned!(span=> match __cb_other {}))
        };
        quote_spanned! {span=>
            match __cb_attempt.#split {
                ::core::result::Result::Ok(__cb_result) => return __cb::expansion::restore::<#output, _, _>(__cb_result),
                ::core::result::Result::Err(__cb_other) => #otherwise,
            }
        }
    }
}
