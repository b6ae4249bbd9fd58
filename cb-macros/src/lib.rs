//! The `#[circuit_breaker]` attribute. Depend on `cb-core`, which re-exports and documents it.
//!
//! The stages are: read the `options`, model the `function`, `validate` one against the other, and
//! `expand` to the steps of cb-core's call engine. An impl `block` goes through them for each method.
//! No breaker logic lives here.

mod block;
mod expand;
mod function;
mod options;
mod table;
mod tokens;
mod validate;

use proc_macro2::TokenStream;

use crate::options::Options;

#[expect(missing_docs, reason = "cb-core documents it, where its examples can run")]
#[proc_macro_attribute]
pub fn circuit_breaker(
    options: proc_macro::TokenStream,
    item: proc_macro::TokenStream,
) -> proc_macro::TokenStream {
    let (options, item) = (syn::parse(options), TokenStream::from(item));
    if let Some(block) = block::parse(&item) {
        return block::protect(options, block).into();
    }
    // The untouched item follows an error, so that editors keep working and no second error follows.
    options
        .and_then(|options| protect(&options, item.clone()))
        .unwrap_or_else(|error| error.into_compile_error().into_iter().chain(item).collect())
        .into()
}

fn protect(options: &Options, item: TokenStream) -> syn::Result<TokenStream> {
    let function = function::Function::parse(item)?;
    validate::validate(options, &function)?;
    expand::expand(options, function)
}

/// Calls the macro of this name with the table of settings. It is for cb-core alone.
#[doc(hidden)]
#[proc_macro]
pub fn with_settings(name: proc_macro::TokenStream) -> proc_macro::TokenStream {
    macro_rules! call {
        ($($rows:tt)*) => { format!("{name}! {{ {} }}", stringify!($($rows)*)) };
    }
    table::table!(call).parse().expect("the table is made of tokens")
}
