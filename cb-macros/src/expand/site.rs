//! The items that describe a function to the registry, and check its settings at compile time.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::Ident;
use syn::spanned::Spanned;

use crate::options::{Options, Setting, Unit, Value};
use crate::tokens::generated_at;

pub fn site(options: &Options, is_async: bool) -> TokenStream {
    let import = options.value("crate").map_or_else(
        || quote!(::cb_core as __cb),
        |path| {
            let alias = Ident::new("__cb", Span::call_site().located_at(path.span()));
            quote!(#path as #alias)
        },
    );
    if options.has("policy") {
        return quote!(use #import;);
    }
    let (stated, checks) = settings(options);
    let name = match (options.value("name"), &options.type_name) {
        (Some(name), _) => {
            quote_spanned!(name.span()=> __cb::__private::Name::Given(__cb::__private::Site::checked_name(#name)))
        }
        (None, Some(type_name)) => quote!(__cb::__private::Name::OfType(#type_name)),
        (None, None) => quote!(__cb::__private::Name::OfFunction),
    };
    let timed = options.first_of(&["timeout", "deadline", "retries", "hedge"]).filter(|_| is_async);
    let needs_timer = timed.or(options.name("idle_timeout")).map(|option| {
        let problem = format!(
            "`{option}` on an async function needs a timer: turn on cb-core's `tokio` feature"
        );
        let error = quote_spanned!(option.span()=> ::core::compile_error!(#problem););
        quote!(__cb::__cb_without_tokio! { #error })
    });
    quote! {
        use #import;
        enum __CbMarker {}
        const __CB_STATED: &__cb::__private::Stated = &__cb::__private::Stated::NONE #stated;
        static __CB_SITE: __cb::__private::Site = {
            #checks
            __cb::__private::Site::new(
                #name,
                ::core::any::type_name::<__CbMarker>,
                __cb::Place { file: ::core::file!(), line: ::core::line!() },
                __CB_STATED,
            )
        };
        __cb::__private::submit! { &__CB_SITE }
        #needs_timer
    }
}

/// The calls that state the settings, and the statements that check them.
fn settings(options: &Options) -> (TokenStream, TokenStream) {
    let (mut stated, mut checks) = (TokenStream::new(), TokenStream::new());
    let fault = Ident::new("__cb_fault", Span::mixed_site());
    for setting in options.settings() {
        if checks.is_empty() {
            checks = quote!(let #fault = __CB_STATED.fault(););
        }
        let (variant, value) = (variant(&setting), value(setting.value));
        stated.extend(quote!(.with(#variant, #value)));
        // A failed check is reported at its own span, so each option gets one.
        checks.extend(quote_spanned!(setting.written.span()=> __cb::__private::Site::check(#fault, #variant);));
    }
    (stated, checks)
}

/// A reference to the function's plan, as a constant.
pub fn plan(options: &Options) -> TokenStream {
    let counts =
        Ident::new(if options.counts_calls() { "Calls" } else { "Attempts" }, Span::call_site());
    quote!(&const { __cb::__private::Site::plan(__CB_STATED, __cb::RetryCounts::#counts) })
}

fn variant(setting: &Setting<'_>) -> TokenStream {
    let variant = Ident::new(setting.variant, generated_at(setting.written.span()));
    quote!(__cb::Setting::#variant)
}

fn value(value: &Value) -> TokenStream {
    match value {
        Value::Count(count) => quote!(__cb::Value::Count(#count)),
        Value::Percent(percent) => quote!(__cb::Value::Percent(#percent)),
        Value::Time(time) => {
            let time = duration(*time);
            quote!(__cb::Value::Time(#time))
        }
        Value::Rate(attempts, per) => {
            let per = duration(*per);
            quote!(__cb::Value::Rate(#attempts, #per))
        }
        Value::Flag(flag) => quote!(__cb::Value::Flag(#flag)),
        Value::Auto => quote!(__cb::Value::Auto),
        Value::Off => quote!(__cb::Value::Off),
        Value::Constant(Unit::Flag, flag) => quote!(__cb::Value::Flag(#flag)),
        Value::Constant(Unit::Rate, rate) => quote!(__cb::__private::rate(#rate)),
        Value::Constant(Unit::TimeOrAuto, hedge) => {
            quote_spanned!(generated_at(hedge.span())=> __cb::__private::HedgeOf(#hedge).duration_or_hedge())
        }
        Value::Constant(Unit::Count, count) => quote!(__cb::Value::Count(#count)),
        Value::Constant(Unit::Percent, percent) => {
            quote_spanned!(percent.span()=> __cb::__private::Site::checked_percent(#percent))
        }
        Value::Constant(Unit::Time, time) => quote!(__cb::Value::Time(#time)),
        Value::Constant(Unit::CountOrTime, window) => {
            quote_spanned!(generated_at(window.span())=> __cb::__private::WindowOf(#window).calls_as_u32_or_duration())
        }
    }
}

fn duration(time: std::time::Duration) -> TokenStream {
    let (seconds, nanos) = (time.as_secs(), time.subsec_nanos());
    quote!(::core::time::Duration::new(#seconds, #nanos))
}
