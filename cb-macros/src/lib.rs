//! The `#[circuit_breaker]` attribute. Depend on `cb-core`, which re-exports and documents it.
//!
//! The stages are: read the `options`, model the `function`, `validate` one against the
//! other, and `expand` to calls on cb-core's driver. No breaker logic lives here.

mod expand;
mod function;
mod options;
mod tokens;
mod validate;

use proc_macro2::TokenStream;

#[expect(missing_docs, reason = "cb-core documents it, where its examples can run")]
#[proc_macro_attribute]
pub fn circuit_breaker(
    options: proc_macro::TokenStream,
    item: proc_macro::TokenStream,
) -> proc_macro::TokenStream {
    let item = TokenStream::from(item);
    // The untouched item follows an error, so that editors keep working and no second error follows.
    protect(options.into(), item.clone())
        .unwrap_or_else(|error| error.into_compile_error().into_iter().chain(item).collect())
        .into()
}

fn protect(options: TokenStream, item: TokenStream) -> syn::Result<TokenStream> {
    let options = syn::parse2(options)?;
    let function = function::Function::parse(item)?;
    validate::validate(&options, &function)?;
    expand::expand(&options, function)
}
