//! Finds a stream of `Result`s in a declared return type.

use syn::punctuated::Punctuated;
use syn::{GenericArgument, PathSegment, ReturnType, Signature, Token, Type, TypeParamBound};

use super::output::{arguments, is_named_result, last_segment, nameable, of_future};

pub struct Stream {
    pub item: Type,
    /// Whether it is written as a `BoxStream` or a `Pin<Box<dyn Stream>>`.
    pub is_boxed: bool,
}

impl Stream {
    /// The `S` of `Result<S, E>`.
    pub(super) fn in_output(output: &Type) -> Option<Self> {
        let value = types(last_segment(output).filter(|_| is_named_result(output))?).next()?;
        let (item, is_boxed) = item_of(value)?;
        is_named_result(item).then(|| Self { item: nameable(item.clone()), is_boxed })
    }
}

pub fn stream_in_signature(signature: &Signature) -> bool {
    let ReturnType::Type(_, declared) = &signature.output else { return false };
    Stream::in_output(of_future(declared).as_ref().unwrap_or(declared)).is_some()
}

fn types(segment: &PathSegment) -> impl Iterator<Item = &Type> {
    arguments(segment).filter_map(|argument| match argument {
        GenericArgument::Type(ty) => Some(ty),
        _ => None,
    })
}

fn item_of(stream: &Type) -> Option<(&Type, bool)> {
    match stream {
        Type::Group(group) => return item_of(&group.elem),
        Type::ImplTrait(opaque) => return Some((item_in(&opaque.bounds)?, false)),
        _ => {}
    }
    let outer = last_segment(stream)?;
    let inner = types(outer).next()?;
    if outer.ident == "BoxStream" || outer.ident == "LocalBoxStream" {
        return Some((inner, true));
    }
    let boxed = last_segment(inner).filter(|boxed| outer.ident == "Pin" && boxed.ident == "Box")?;
    let Type::TraitObject(object) = types(boxed).next()? else { return None };
    Some((item_in(&object.bounds)?, true))
}

/// There is none if the bounds ask for a trait that a protected stream would not have.
fn item_in(bounds: &Punctuated<TypeParamBound, Token![+]>) -> Option<&Type> {
    let mut item = None;
    for bound in bounds {
        let TypeParamBound::Trait(bound) = bound else { continue };
        let last = bound.path.segments.last()?;
        if last.ident == "Stream" {
            item = arguments(last).find_map(|argument| match argument {
                GenericArgument::AssocType(binding) if binding.ident == "Item" => Some(&binding.ty),
                _ => None,
            });
        } else if !["Send", "Sync", "Unpin", "Debug"].iter().any(|kept| last.ident == kept) {
            return None;
        }
    }
    item
}
