//! The loop over cb-core's driver.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Ident, Type};

use super::site;
use crate::options::Options;
use crate::tokens::generated_at;

pub struct Driver<'a> {
    pub options: &'a Options,
    pub is_async: bool,
    pub output: &'a Type,
    pub span: Span,
}

impl Driver<'_> {
    /// Declares `__cb_breaker`. This comes first, while `key` can still see the arguments.
    pub fn breaker(&self) -> TokenStream {
        let breaker = self.options.value("key").map_or_else(
            || quote!(__CB_SITE.breaker()),
            |key| {
                quote_spanned! {generated_at(key.span())=> {
                    use __cb::expansion::{ByDisplay as _, ByInteger as _, ByStr as _, ByStrRef as _};
                    (&&&__cb::expansion::Key(&(#key))).keyed(&__CB_SITE.breaker())
                }}
            },
        );
        quote_spanned!(self.span=> let __cb_breaker = #breaker;)
    }

    /// A new call, whose type holds only what the options ask for.
    fn call(&self) -> TokenStream {
        let Self { options, span, .. } = *self;
        let limits = if options.time_limit().is_some() {
            quote!(expansion::Timed)
        } else {
            quote!(driver::Untimed)
        };
        let kept = match (self.is_async, options.has("classify")) {
            (false, _) => quote!(::core::result::Result<_, _>),
            (true, false) => quote!(__cb::expansion::Kept<__cb::expansion::Nothing, _>),
            (true, true) => quote!(__cb::expansion::Kept<__cb::expansion::AsIs<_>, _>),
        };
        let retries = if options.has("retries") {
            quote!(Retry<#kept, _, &__cb::driver::Plan>)
        } else {
            quote!(Once)
        };
        let plan = site::plan(options);
        quote_spanned!(span=> __cb::driver::Call::<_, __cb::#limits, __cb::driver::#retries>::planned(__cb_breaker, #plan))
    }

    /// Returns from the function, or declares `__cb_call` and `__cb_cause` for the fallback.
    pub fn attempts(&self, attempt: &TokenStream) -> TokenStream {
        let Self { options, output, span, .. } = *self;
        let call = self.call();
        // Moving a call with retries from step to step would cost more than lending it.
        let (setup, call) = if options.has("retries") {
            let lent = quote_spanned!(span=> &mut __cb_retried);
            (Some(quote_spanned!(span=> let mut __cb_retried = #call;)), lent)
        } else {
            (None, call)
        };
        let start = self.admit_and_run(&call, attempt);
        let is_failure = options
            .value("is_failure")
            .map(|rule| quote_spanned!(generated_at(rule.span())=> .failing_if(#rule)));
        let classify = options
            .value("classify")
            .map(|rule| quote_spanned!(generated_at(rule.span())=> .classify(#rule)));
        let (settle, exit) = (self.settle(), self.exit());
        quote_spanned! {span=>
            #setup
            let (__cb_call, __cb_cause) = '__cb_attempts: loop {
                #start
                let __cb_attempt = __cb::expansion::attempt::<#output, _, _, _>(__cb_ended) #is_failure #classify;
                #settle
                #exit
            };
        }
    }

    /// Declares `__cb_call` and `__cb_ended`, or leaves the loop with a rejection.
    fn admit_and_run(&self, next: &TokenStream, attempt: &TokenStream) -> TokenStream {
        let Self { options, span, .. } = *self;
        // Paths and not methods, which a blanket trait in the user's scope could take over.
        let call = quote_spanned!(span=> __cb::driver::Call);
        let last_failure = options.has("retries").then(|| {
            let exit = self.exit();
            quote_spanned!(span=> if let ::core::option::Option::Some(__cb_attempt) = #call::last_failure(&mut __cb_call) { #exit })
        });
        let cause = options
            .falls_back_on_failure()
            .then(|| quote_spanned!(span=> __cb::CallError::Breaker));
        let unless_rejected = |admission| {
            quote_spanned! {span=>
                if let ::core::result::Result::Err(__cb_rejection) = #admission {
                    #last_failure
                    break '__cb_attempts (__cb_call, #cause(__cb_rejection));
                }
            }
        };
        if !self.is_async {
            let admit =
                unless_rejected(quote_spanned!(span=> #call::admit_blocking(&mut __cb_call)));
            return quote_spanned! {span=>
                let mut __cb_call = #next;
                #admit
                let __cb_ended = #call::run(&mut __cb_call, { #attempt });
            };
        }
        let steps = quote_spanned!(span=> __cb::driver::Steps);
        let check = unless_rejected(quote_spanned!(span=> __cb_admission));
        let mutability = options.has("retries").then(|| quote_spanned!(span=> mut));
        // No variable that has held the call is in scope at an await, where it would cost a drop flag.
        quote_spanned! {span=>
            let __cb_call = '__cb_admitted: {
                let (#mutability __cb_call, __cb_admission) = {
                    let (__cb_call, __cb_passed) = #steps::pass(#next);
                    if __cb_passed { break '__cb_admitted __cb_call; }
                    #steps::admit(__cb_call)
                }.await;
                #check
                __cb_call
            };
            let (mut __cb_call, __cb_ended) = #steps::watch(__cb_call, { #attempt }).await;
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
                quote_spanned!(span=> break '__cb_attempts (__cb_call, __cb_other)),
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
