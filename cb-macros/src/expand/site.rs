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
    let stated = options.settings.iter().map(|setting| {
        let (variant, value) = (variant(setting), value(&setting.value));
        quote!(.with(#variant, #value))
    });
    // A failed check is reported at its own span, so each option gets one.
    let checks = options.settings.iter().map(|setting| {
        let variant = variant(setting);
        quote_spanned!(setting.written.span()=> __cb::expansion::Site::check(&__CB_STATED, #variant);)
    });
    let name = options.value("name").map_or_else(
        || quote!(::core::option::Option::None),
        |name| quote_spanned!(name.span()=> ::core::option::Option::Some(__cb::expansion::Site::checked_name(#name))),
    );
    let timer =
        options.time_limit().or(options.name("retries")).filter(|_| is_async).map(|option| {
            let problem = format!(
                "`{option}` on an async function needs a timer: turn on cb-core's `tokio` feature"
            );
            let error = quote_spanned!(option.span()=> ::core::compile_error!(#problem););
            quote!(__cb::__cb_without_tokio! { #error })
        });
    quote! {
        use #import;
        enum __CbMarker {}
        const __CB_STATED: __cb::expansion::Stated = __cb::expansion::Stated::NONE #(#stated)*;
        static __CB_SITE: __cb::expansion::Site = {
            #(#checks)*
            __cb::expansion::Site::new(
                #name,
                ::core::any::type_name::<__CbMarker>,
                __cb::Place { file: ::core::file!(), line: ::core::line!() },
                &__CB_STATED,
            )
        };
        __cb::expansion::submit! { &__CB_SITE }
        #timer
    }
}

/// A reference to the function's time limits and retries, as a constant.
pub fn plan(options: &Options) -> TokenStream {
    let counts =
        Ident::new(if options.counts_calls() { "Calls" } else { "Attempts" }, Span::call_site());
    quote!(&const { __cb::expansion::Site::plan(&__CB_STATED, __cb::RetryCounts::#counts) })
}

fn variant(setting: &Setting) -> TokenStream {
    let variant = Ident::new(setting.variant, generated_at(setting.written.span()));
    quote!(__cb::Setting::#variant)
}

fn value(value: &Value) -> TokenStream {
    match value {
        Value::Count(count) => quote!(__cb::Value::Count(#count)),
        Value::Percent(percent) => quote!(__cb::Value::Percent(#percent)),
        Value::Time(time) => {
            let (seconds, nanos) = (time.as_secs(), time.subsec_nanos());
            quote!(__cb::Value::Time(::core::time::Duration::new(#seconds, #nanos)))
        }
        Value::Constant(Unit::Count, count) => quote!(__cb::Value::Count(#count)),
        Value::Constant(Unit::Percent, percent) => quote!(__cb::Value::Percent(#percent)),
        Value::Constant(Unit::Time, time) => quote!(__cb::Value::Time(#time)),
        Value::Constant(Unit::CountOrTime, window) => {
            quote_spanned!(generated_at(window.span())=> __cb::expansion::WindowOf(#window).calls_as_u32_or_duration())
        }
    }
}
