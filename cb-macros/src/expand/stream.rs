//! Wraps the stream that a function returns, so that the call is judged when that ends.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};

use super::body::typed_return;
use super::steps::Steps;
use crate::function::Stream;

impl Steps<'_> {
    /// `call` opens the stream and sets `__cb_transfer`. `copies` are those of the arguments that the
    /// function's rule looks at, for the stream to keep.
    pub fn protect_stream(
        &self,
        stream: &Stream,
        copies: &TokenStream,
        call: &TokenStream,
    ) -> TokenStream {
        let Self { options, output, span, .. } = *self;
        let (item, classifier) = (&stream.item, self.classifier());
        let items = quote_spanned!(span=> __cb_items);
        let (policy, borrow, hold) = if options.has("policy") {
            (
                quote_spanned!(span=> let __cb_policy = __cb::Policy::clone(__cb_policy);),
                quote_spanned!(span=> let __cb_policy = &__cb_policy;),
                quote_spanned! {span=> {
                    use __cb::__private::stream::{HoldsByCallError as _, HoldsByFrom as _, HoldsNothing as _};
                    let __cb_hold = (&&&#items).may_hold();
                    __cb::__private::stream::fit_to_items(__cb_policy, __cb_hold, &mut __cb_transfer);
                    __cb_hold
                }},
            )
        } else if options.has("idle_timeout") {
            (
                quote!(),
                quote!(),
                quote_spanned!(span=> __cb::__private::stream::must_hold::<#item, _, _, _>()),
            )
        } else {
            (quote!(), quote!(), quote_spanned!(span=> ::core::option::Option::None))
        };
        let opened = if self.is_async {
            let typed_return = typed_return(output);
            quote_spanned!(span=> async { #typed_return #call }.await)
        } else {
            quote_spanned!(span=> __cb::__private::stream::open(|| -> #output { #call }))
        };
        let boxed = stream.is_boxed.then(|| quote_spanned!(span=> __cb::__private::Box::pin));
        quote_spanned! {span=>
            let #items = __cb::__private::stream::Items::<#item, #output>::NEW;
            let __cb_rule = {
                #policy #copies
                __cb::__private::stream::rule_for(&#items, move |__cb_result| {
                    #borrow
                    __cb::__private::stream::apply(__cb_result, #classifier)
                })
            };
            let mut __cb_transfer = ::core::option::Option::None;
            let __cb_stream = match __cb::__private::stream::opened(&#items, #opened) {
                ::core::result::Result::Ok(__cb_stream) => __cb_stream,
                ::core::result::Result::Err(__cb_error) => return ::core::result::Result::Err(__cb_error),
            };
            let __cb_rule = {
                use __cb::__private::stream::{OtherErrors as _, OwnErrors as _};
                (&&#items).rule(__cb_rule)
            };
            let __cb_hold = #hold;
            let __cb_stream = __cb::__private::stream::protect(__cb_stream, __cb_transfer, &__cb_breaker, __cb_rule, __cb_hold);
            ::core::result::Result::Ok(#boxed(__cb_stream))
        }
    }
}
