//! The attribute on an `impl` block, which stands for one on each method that it covers.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Attribute, Error, ImplItem, ImplItemFn, ItemImpl, Meta, ReturnType, Type, Visibility};

use crate::function::{is_future, is_named_result, stream_in_signature};
use crate::options::Options;
use crate::tokens::ends_in;

pub fn parse(item: &TokenStream) -> Option<ItemImpl> {
    // A look at the first keyword spares each function a second parse.
    let keyword = item.clone().into_iter().find_map(|token| match token {
        TokenTree::Ident(word) if word == "impl" || word == "fn" => Some(word),
        _ => None,
    });
    keyword.filter(|word| word == "impl").and_then(|_| syn::parse2(item.clone()).ok())
}

/// A method with a mistake stays as it is, and the first mistake is reported.
pub fn protect(options: syn::Result<Options>, mut block: ItemImpl) -> TokenStream {
    let mut shared = options.and_then(|options| options.for_block(type_name(&block)));
    let (is_trait, mut is_any_covered) = (block.trait_.is_some(), false);
    for item in &mut block.items {
        let ImplItem::Fn(method) = item else { continue };
        let own = take_attribute(&mut method.attrs);
        let Ok(options) = &shared else { continue };
        match protect_method(options, own, method, is_trait) {
            Ok(Some(protected)) => (*item, is_any_covered) = (ImplItem::Verbatim(protected), true),
            Ok(None) => {}
            Err(error) => shared = Err(error),
        }
    }
    let problem = "no method here is covered, so nothing is protected: one must take `self`, be public, \
                   and be async or return a `Result`; or give it a `#[circuit_breaker]` of its own";
    let error =
        shared.err().or((!is_any_covered).then(|| Error::new_spanned(block.impl_token, problem)));
    let error = error.map(Error::into_compile_error);
    quote!(#error #block)
}

fn protect_method(
    shared: &Options,
    own: Option<Attribute>,
    method: &ImplItemFn,
    is_trait: bool,
) -> syn::Result<Option<TokenStream>> {
    let own = match own.map(|own| own.meta) {
        None if !is_covered(method, is_trait) => return Ok(None),
        None | Some(Meta::Path(_)) => Options::default(),
        Some(meta) => meta.require_list()?.parse_args()?,
    };
    if own.skips()? {
        return Ok(None);
    }
    let has_own_options = !own.is_empty();
    let options = shared.for_method(own, stream_in_signature(&method.sig))?;
    crate::protect(&options, method.to_token_stream()).map(Some).map_err(|error| {
        let name = &method.sig.ident;
        let problem = format!("{error}; or leave `{name}` out with `#[circuit_breaker(skip)]`");
        Error::new(if has_own_options { error.span() } else { name.span() }, problem)
    })
}

fn is_covered(method: &ImplItemFn, is_trait: bool) -> bool {
    let is_private = match &method.vis {
        Visibility::Inherited => !is_trait,
        Visibility::Restricted(scope) => scope.path.is_ident("self"),
        Visibility::Public(_) => false,
    };
    let can_fail = match &method.sig.output {
        ReturnType::Type(_, output) => is_future(output) || is_named_result(output),
        ReturnType::Default => false,
    };
    method.sig.receiver().is_some() && !is_private && (method.sig.asyncness.is_some() || can_fail)
}

fn take_attribute(attrs: &mut Vec<Attribute>) -> Option<Attribute> {
    let index = attrs.iter().position(|attr| ends_in(attr.path(), &["circuit_breaker"]))?;
    Some(attrs.remove(index))
}

/// An expression for a function that gives the type's full path.
fn type_name(block: &ItemImpl) -> TokenStream {
    let own = &*block.self_ty;
    if block.generics.params.is_empty() && !own.to_token_stream().to_string().contains("'_") {
        return quote!(::core::any::type_name::<#own>);
    }
    // A generic type can't be named in a static, and its instantiations share one breaker.
    let name = match own {
        Type::Path(path) => path.path.segments.last().map(|last| last.ident.to_string()),
        _ => None,
    };
    let name = name.unwrap_or_else(|| own.to_token_stream().to_string());
    quote!(|| ::core::concat!(::core::module_path!(), "::", #name))
}
