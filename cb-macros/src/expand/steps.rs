//! The code that carries out the steps of cb-core's call engine.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Ident, Type};

use super::site;
use crate::options::Options;
use crate::tokens::generated_at;

#[expect(clippy::struct_excessive_bools, reason = "each is a fact about the signature")]
pub struct Steps<'a> {
    pub options: &'a Options,
    pub is_async: bool,
    pub borrows_mutably: bool,
    pub returns_stream: bool,
    /// Whether the policy's expression borrows something that the body needs for itself.
    pub clones_policy: bool,
    pub output: &'a Type,
    pub span: Span,
}

impl Steps<'_> {
    /// Declares `__cb_breaker` and any `__cb_policy`, while their expressions can still see the arguments.
    pub fn breaker(&self) -> TokenStream {
        let Self { output, span, .. } = *self;
        let (policy, named) = match self.options.value("policy") {
            Some(policy) => {
                let clone = self.clones_policy.then(
                    || quote_spanned!(span=> let __cb_policy = &__cb::Policy::clone(__cb_policy);),
                );
                let policy = quote_spanned!(generated_at(policy.span())=> &(#policy));
                let typed = quote_spanned!(generated_at(policy.span())=> __cb_policy);
                let borrow = quote_spanned! {span=>
                    let __cb_policy = #policy;
                    let __cb_policy = __cb::__private::policy::typed::<#output, _, _, _>(#typed);
                };
                (quote!(#borrow #clone), quote_spanned!(span=> __cb::Policy::breaker(__cb_policy)))
            }
            None => (TokenStream::new(), quote!(__CB_SITE.breaker())),
        };
        let breaker = self.options.value("key").map_or(named.clone(), |key| {
            quote_spanned! {generated_at(key.span())=> {
                use __cb::__private::{ByDisplay as _, ByInteger as _, ByStr as _, ByStrRef as _};
                (&&&__cb::__private::Key(&(#key))).keyed(&#named)
            }}
        });
        quote_spanned!(span=> #policy let __cb_breaker = #breaker;)
    }

    /// Returns from the function, or declares `__cb_cause` for the fallback.
    pub fn attempts(&self, body: &TokenStream) -> TokenStream {
        let span = self.span;
        let (setup, admission) = (self.setup(), self.admission());
        let cause = self
            .options
            .falls_back_on_failure()
            .then(|| quote_spanned!(span=> __cb::CallError::Breaker));
        let rejected = quote_spanned!(span=> break '__cb_call #cause(__cb_rejection));
        let (run, exit) = (self.run(body), self.exit());
        if !self.may_retry() {
            return quote_spanned! {span=>
                #setup
                let __cb_cause = '__cb_call: {
                    if let ::core::result::Result::Err(__cb_rejection) = #admission { #rejected; }
                    #run
                    #exit
                };
            };
        }
        let (settle, keep, unkeep) = self.settle();
        quote_spanned! {span=>
            #setup
            let mut __cb_kept = ::core::option::Option::None;
            let __cb_cause = '__cb_call: loop {
                let __cb_ended = '__cb_attempt: {
                    if let ::core::result::Result::Err(__cb_rejection) = #admission {
                        let ::core::option::Option::Some(__cb_ended) = __cb_kept else { #rejected; };
                        __cb::call::Call::give_up(&mut __cb_call);
                        break '__cb_attempt #unkeep;
                    }
                    __cb_kept = ::core::option::Option::None;
                    #run
                    if let __cb::call::Settled::Retry = #settle {
                        __cb_kept = ::core::option::Option::Some(#keep);
                        continue '__cb_call;
                    }
                    __cb_ended
                };
                #exit
            };
        }
    }

    /// Declares `__cb_call`, or only `__cb_attempt`.
    fn setup(&self) -> TokenStream {
        self.call().map_or_else(
            || quote_spanned!(self.span=> let mut __cb_attempt = __cb::call::Attempt::new(&__cb_breaker);),
            |call| quote_spanned!(self.span=> let mut __cb_call = #call;),
        )
    }

    /// Gets the next attempt admitted, or is the rejection.
    fn admission(&self) -> TokenStream {
        let (span, attempt) = (self.span, self.attempt());
        let step = match self.call() {
            Some(_) => quote_spanned!(span=> __cb::call::Call::next_step(&mut __cb_call)),
            None if self.is_async => {
                return quote_spanned!(span=> __cb::call::Attempt::admit(#attempt).await);
            }
            None => quote_spanned!(span=> __cb::call::Attempt::first_step(#attempt)),
        };
        if self.is_async {
            quote_spanned!(span=> __cb::call::Step::wait(#step, #attempt).await)
        } else {
            quote_spanned!(span=> __cb::call::Step::block(#step, #attempt))
        }
    }

    /// A `&mut` to the attempt in hand.
    fn attempt(&self) -> TokenStream {
        if self.call().is_some() {
            quote_spanned!(self.span=> __cb::call::Call::attempt(&mut __cb_call))
        } else {
            quote_spanned!(self.span=> &mut __cb_attempt)
        }
    }

    fn may_retry(&self) -> bool {
        self.options.first_of(&["retries", "policy"]).is_some()
    }

    fn may_time_out(&self) -> bool {
        self.is_async && self.options.first_of(&["timeout", "deadline", "policy"]).is_some()
    }

    /// The new call, unless its first step is all that there is to decide.
    fn call(&self) -> Option<TokenStream> {
        let Self { options, span, .. } = *self;
        if options.has("policy") {
            let call = match (self.is_async, self.borrows_mutably) {
                (false, _) => quote!(sync_call),
                (true, false) => quote!(async_call),
                (true, true) => quote!(unhedged_call),
            };
            return Some(
                quote_spanned!(span=> __cb::__private::policy::#call(__cb_policy, &__cb_breaker)),
            );
        }
        let plan = site::plan(options);
        (options.repeats()
            || self.may_time_out()
            || options.falls_back_on_failure()
            || self.returns_stream)
            .then(|| quote_spanned!(span=> __cb::call::Call::new(&__cb_breaker, #plan)))
    }

    /// Runs the attempt, and declares `__cb_ended`.
    fn run(&self, body: &TokenStream) -> TokenStream {
        let Self { options, output, span, .. } = *self;
        // An error type that is still to be inferred must not be taken for one of ours.
        let passed_on = (!matches!(output, Type::Infer(_))).then(|| {
            quote_spanned!(span=> let __cb_ended = { use __cb::__private::PassedOn as _; __cb_ended.passed_on() };)
        });
        if self.is_async
            && !self.borrows_mutably
            && options.first_of(&["hedge", "policy"]).is_some()
        {
            let classifier = self.classifier();
            return quote_spanned! {span=>
                let __cb_ended = __cb::__private::hedged(&mut __cb_call, || { #body }, #classifier).await;
                #passed_on
            };
        }
        // Paths and not methods, which a blanket trait in the user's scope could take over.
        let attempt = self.attempt();
        let result = if self.is_async {
            quote_spanned!(span=> __cb::__private::result::<#output, _, _>(__cb::call::Attempt::watch(#attempt, { #body }).await))
        } else {
            quote_spanned!(span=> __cb::__private::run::<#output, _, _>(#attempt, { #body }))
        };
        let ended = if self.may_time_out() {
            quote_spanned!(span=> __cb::__private::ended::<#output, _, _>(__cb::call::Call::watch(&mut __cb_call, { #body }).await))
        } else if self.call().is_some() || options.has("classify") {
            quote_spanned!(span=> __cb::call::Ended::new(#result))
        } else {
            // Nothing is left to decide about a value, so it goes straight back to the caller.
            quote_spanned! {span=>
                __cb::call::Ended::new(match #result {
                    ::core::result::Result::Ok(__cb_value) => return __cb::__private::succeed::<#output, _, _>(#attempt, __cb_value),
                    __cb_error => __cb_error,
                })
            }
        };
        let rule = match (options.value("is_failure"), options.value("classify")) {
            (Some(rule), _) => Some(quote_spanned!(generated_at(rule.span())=> .failing_if(#rule))),
            (_, Some(rule)) => Some(quote_spanned!(generated_at(rule.span())=> .classify(#rule))),
            _ => options
                .has("policy")
                .then(|| self.classifier())
                .map(|rule| quote_spanned!(span=> .classify(#rule))),
        };
        quote_spanned! {span=>
            let __cb_ended = #ended #rule;
            #passed_on
        }
    }

    /// The function's rule, as a function from a result to its outcome.
    pub fn classifier(&self) -> TokenStream {
        let Self { options, span, .. } = *self;
        if options.has("policy") {
            return quote_spanned!(span=> |__cb_result| __cb::__private::policy::classify(__cb_policy, __cb_result));
        }
        if let Some(rule) = options.value("classify") {
            return rule.to_token_stream();
        }
        let rule = options
            .value("is_failure")
            .map_or_else(|| quote_spanned!(span=> |_| true), Expr::to_token_stream);
        quote_spanned!(generated_at(rule.span())=> |__cb_result| __cb::__private::outcome(__cb_result, #rule))
    }

    /// The expressions that settle an attempt, keep its failure during a backoff, and restore that.
    fn settle(&self) -> (TokenStream, TokenStream, TokenStream) {
        let Self { options, span, .. } = *self;
        let retry_if = match options.value("retry_if") {
            Some(rule) => rule.to_token_stream(),
            None if options.has("policy") => {
                quote_spanned!(span=> |__cb_cause| __cb::__private::policy::retry_if(__cb_policy, __cb_cause, &__cb_ended))
            }
            None => quote_spanned!(span=> __cb::__private::by_default(&__cb_ended)),
        };
        let settle = Ident::new("settle", generated_at(retry_if.span()));
        let settle = quote_spanned!(span=> (&mut __cb_call).#settle(&__cb_ended, #retry_if));
        if !self.is_async {
            return (
                settle,
                quote_spanned!(span=> __cb_ended),
                self.typed(&quote_spanned!(span=> __cb_ended)),
            );
        }
        let value = if options.first_of(&["classify", "policy"]).is_some() {
            quote!(AsIs<_>)
        } else {
            quote!(Nothing)
        };
        let keep = quote_spanned! {span=> {
            use __cb::__private::KeptAsIs as _;
            __cb::__private::keep::<__cb::__private::#value, _, _, _>(__cb_ended.error_stand_in(), __cb_ended)
        }};
        (settle, keep, self.typed(&quote_spanned!(span=> __cb::__private::unkeep(__cb_ended))))
    }

    /// The kept failure comes first in the code, where its type could not be inferred yet.
    fn typed(&self, ended: &TokenStream) -> TokenStream {
        let output = self.output;
        quote_spanned!(self.span=> __cb::__private::typed::<#output, _, _>(#ended))
    }

    /// Returns the result of the last attempt, or is the cause for a fallback on failure.
    fn exit(&self) -> TokenStream {
        let Self { options, output, span, .. } = *self;
        let hand_over = self.returns_stream.then(|| {
            quote_spanned! {span=>
                __cb_transfer = ::core::option::Option::Some(__cb::call::Call::hand_over(&mut __cb_call, &__cb_ended));
            }
        });
        let attempt = self.attempt();
        let result = if self.may_time_out() {
            quote_spanned!(span=> return __cb::__private::result_or_raise::<#output, _, _, _>(&mut __cb_call, __cb_ended))
        } else {
            quote_spanned!(span=> return __cb::__private::finish::<#output, _, _>(#attempt, __cb_ended))
        };
        if !options.falls_back_on_failure() {
            return quote_spanned!(span=> #hand_over #result;);
        }
        let unless_policy_says_no = options.has("policy").then(|| {
            quote_spanned!(span=> if !__cb::__private::policy::falls_back(__cb_policy, &__cb_ended) { #result; })
        });
        quote_spanned! {span=>
            #hand_over
            #unless_policy_says_no
            match __cb::__private::unless_failed::<#output, _, _>(&mut __cb_call, __cb_ended) {
                ::core::result::Result::Ok(__cb_result) => return __cb_result,
                ::core::result::Result::Err(__cb_cause) => break '__cb_call __cb_cause,
            }
        }
    }
}
