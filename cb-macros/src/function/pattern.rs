//! Reads an argument's pattern.

use syn::visit_mut::{self, VisitMut};
use syn::{Ident, Pat, PatIdent};

/// Visits each name that `pattern` binds, in order.
pub fn for_each_binding(pattern: &mut Pat, visit: impl FnMut(&mut PatIdent)) {
    struct Bindings<F>(F);

    impl<F: FnMut(&mut PatIdent)> VisitMut for Bindings<F> {
        fn visit_pat_ident_mut(&mut self, binding: &mut PatIdent) {
            (self.0)(binding);
            visit_mut::visit_pat_ident_mut(self, binding);
        }
    }

    Bindings(visit).visit_pat_mut(pattern);
}

/// The names that `pattern` binds, in order.
pub fn names_in(pattern: &Pat) -> Vec<Ident> {
    let mut names = Vec::new();
    for_each_binding(&mut pattern.clone(), |binding| names.push(binding.ident.clone()));
    names
}

/// Whether `pattern` names every part of its value, and so also reads as the expression for it.
pub fn is_rebuildable(pattern: &Pat) -> bool {
    match pattern {
        Pat::Ident(binding) => {
            let may_be_unit_struct = binding.ident.to_string().starts_with(char::is_uppercase);
            binding.by_ref.is_none() && binding.subpat.is_none() && !may_be_unit_struct
        }
        Pat::Paren(paren) => is_rebuildable(&paren.pat),
        Pat::Tuple(tuple) => tuple.elems.iter().all(is_rebuildable),
        Pat::TupleStruct(tuple) => tuple.elems.iter().all(is_rebuildable),
        Pat::Slice(array) => array.elems.iter().all(is_rebuildable),
        Pat::Struct(record) => {
            record.rest.is_none() && record.fields.iter().all(|field| is_rebuildable(&field.pat))
        }
        _ => false,
    }
}
