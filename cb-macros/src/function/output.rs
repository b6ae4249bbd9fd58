//! Reads the declared return type.

use proc_macro2::Span;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{GenericArgument, PathArguments, PathSegment, Type, TypeParamBound, TypeReference};

use crate::tokens::generated_at;

/// The output of `declared`, if it is written as a future.
pub fn of_future(declared: &Type) -> Option<Type> {
    let of_bound = |bound: &TypeParamBound| match bound {
        TypeParamBound::Trait(bound) => {
            arguments(bound.path.segments.last()?).find_map(|argument| match argument {
                GenericArgument::AssocType(binding) if binding.ident == "Output" => {
                    Some(binding.ty.clone())
                }
                _ => None,
            })
        }
        _ => None,
    };
    match declared {
        Type::Group(group) => of_future(&group.elem),
        Type::ImplTrait(opaque) => opaque.bounds.iter().find_map(of_bound),
        Type::TraitObject(object) => object.bounds.iter().find_map(of_bound),
        Type::Path(path) => {
            let last = path.path.segments.last()?;
            let GenericArgument::Type(inner) = arguments(last).last()? else { return None };
            match last.ident.to_string().as_str() {
                "Pin" | "Box" => of_future(inner),
                "BoxFuture" | "LocalBoxFuture" => Some(inner.clone()),
                _ => None,
            }
        }
        _ => None,
    }
}

pub fn is_future(declared: &Type) -> bool {
    of_future(declared).is_some()
}

/// Whether the name of `ty` ends in `Result`, as `io::Result<T>` and `ApiResult` do.
pub fn is_named_result(ty: &Type) -> bool {
    last_segment(ty).is_some_and(|last| last.ident.to_string().ends_with("Result"))
}

pub(super) fn last_segment(ty: &Type) -> Option<&PathSegment> {
    match ty {
        Type::Group(group) => last_segment(&group.elem),
        Type::Path(path) => path.path.segments.last(),
        _ => None,
    }
}

/// The `&mut T` of `Result<&mut T, _>`, if its lifetime is elided and so is that of an argument.
pub fn mutable_borrow(output: &Type) -> Option<&TypeReference> {
    let Type::Path(path) = output else { return None };
    match arguments(path.path.segments.last()?).next()? {
        GenericArgument::Type(Type::Reference(borrow)) => {
            (borrow.mutability.is_some() && borrow.lifetime.is_none()).then_some(borrow)
        }
        _ => None,
    }
}

pub(super) fn arguments(segment: &PathSegment) -> impl Iterator<Item = &GenericArgument> {
    let arguments = match &segment.arguments {
        PathArguments::AngleBracketed(angled) => Some(&angled.args),
        _ => None,
    };
    arguments.into_iter().flatten()
}

/// `output` with each `impl Trait` left to inference, as none may be written inside a body.
pub fn nameable(mut output: Type) -> Type {
    struct Infer;

    impl VisitMut for Infer {
        fn visit_type_mut(&mut self, ty: &mut Type) {
            match ty {
                Type::ImplTrait(_) => *ty = syn::parse_quote_spanned!(generated_at(ty.span())=> _),
                _ => visit_mut::visit_type_mut(self, ty),
            }
        }
    }

    Infer.visit_type_mut(&mut output);
    output
}

/// One token that stands for `output`: a span cannot cover several.
pub fn span(output: &Type) -> Span {
    match output {
        Type::Path(path) => {
            path.path.segments.last().map_or_else(|| output.span(), |last| last.ident.span())
        }
        _ => output.span(),
    }
}
