//! An argument is bound several times, and its attributes must follow it.

use syn::{Attribute, Ident, Meta, PatType};

use crate::tokens::ends_in;

pub fn cfgs(attrs: &[Attribute]) -> Vec<Attribute> {
    attrs.iter().filter(|attr| attr.path().is_ident("cfg")).cloned().collect()
}

/// `attrs` for a binding that only passes the argument on, where an expected lint may not fire.
pub fn relaxed(attrs: &[Attribute]) -> Vec<Attribute> {
    let mut attrs = attrs.to_vec();
    for attr in &mut attrs {
        if let Meta::List(list) = &mut attr.meta
            && let Some(level) = list.path.get_ident().filter(|level| *level == "expect")
        {
            list.path = Ident::new("allow", level.span()).into();
        }
    }
    attrs
}

/// The argument's `cfg`s and lint levels. An `expect` moves to the binding that the body sees.
pub fn take_attrs(typed: &mut PatType, in_place: bool) -> Vec<Attribute> {
    if in_place {
        return cfgs(&typed.attrs);
    }
    let follows = |attr: &&Attribute| ends_in(attr.path(), &["cfg", "cfg_attr", "allow", "expect"]);
    let attrs = typed.attrs.iter().filter(follows).cloned().collect();
    typed.attrs = relaxed(&typed.attrs);
    attrs
}
