//! Lists the variables that the body can capture, and readies the signature for moving them.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{
    Attribute, Error, FnArg, GenericArgument, Ident, Pat, PatType, PathArguments, ReceiverKind,
    Stmt, Token, Type,
};

use super::attributes::{cfgs, take_attrs};
use crate::function::{Flavor, Function, for_each_binding, is_rebuildable, names_in};
use crate::tokens::{Mentions, ends_in, generated_at};

/// How an attempt gets a variable that is needed again afterwards.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    Clone,
    Copy,
    Reborrow,
    ReborrowPinned,
}

pub struct Variable {
    pub attrs: Vec<Attribute>,
    /// Its name outside the body.
    pub outer: Ident,
    /// What the body binds it to: its name as written, or the pattern that the signature had.
    pub inner: TokenStream,
    /// The names by which the body knows it or its parts.
    pub names: Vec<Ident>,
    /// Whether the signature's pattern was replaced by `outer`.
    pub is_renamed: bool,
    /// Whether it is declared `mut` outside the body too.
    pub is_mut: bool,
    pub passing: Passing,
}

#[derive(Default)]
pub struct Variables {
    pub list: Vec<Variable>,
    /// Each argument as an expression, for a fallback function.
    pub arguments: Vec<TokenStream>,
}

/// What the code around the body needs of the arguments.
pub struct Needs {
    /// A fallback function takes each argument whole.
    pub whole: bool,
    /// What `key`, `policy` and a fallback closure mention.
    pub named: Mentions,
    /// What each closure that judges a result mentions.
    pub rules: Vec<Mentions>,
}

impl Needs {
    /// Whether an option refers to any of `names`.
    pub fn any(&self, names: &[Ident]) -> bool {
        self.named.any(names) || self.after_attempt(names)
    }

    /// Whether a rule looks at any of `names` once the body has run.
    pub fn after_attempt(&self, names: &[Ident]) -> bool {
        self.rules.iter().any(|rule| rule.any(names))
    }
}

impl Variables {
    pub fn of(function: &mut Function, needs: &Needs) -> syn::Result<Self> {
        let in_place = function.flavor == Flavor::AsyncTail;
        let is_traced =
            (function.item.attrs.iter()).any(|attr| ends_in(attr.path(), &["instrument"]));
        let mut variables = Self::default();
        for (index, input) in function.item.sig.inputs.iter_mut().enumerate() {
            let typed = match input {
                FnArg::Receiver(receiver) => {
                    variables.add_receiver(receiver);
                    continue;
                }
                FnArg::Typed(typed) => typed,
            };
            let names = names_in(&typed.pat);
            let is_whole = is_rebuildable(&typed.pat)
                && (matches!(*typed.pat, Pat::Ident(_))
                    || Passing::of(&typed.ty) == Passing::Clone);
            // `#[instrument]`, the options and the code before an async tail all read the names.
            let names_matter = !names.is_empty() && (in_place || is_traced || needs.any(&names));
            if is_whole || (names_matter && !needs.whole) {
                variables.add_as_written(typed, in_place, needs);
            } else if names_matter {
                let problem = "the fallback function needs this argument whole: \
                               give it one name and take it apart in the body, or use a fallback closure";
                return Err(Error::new_spanned(&typed.pat, problem));
            } else {
                variables.add_renamed(typed, index, is_traced);
            }
        }
        if in_place {
            variables.add_locals(&mut function.item.block.stmts);
        }
        Ok(variables)
    }

    fn add_receiver(&mut self, receiver: &mut syn::Receiver) {
        let passing = match &receiver.kind {
            ReceiverKind::Reference(_, _, Some(_)) => Passing::Reborrow,
            ReceiverKind::Reference(..) => Passing::Copy,
            ReceiverKind::Typed(_, ty) => Passing::of(ty),
            _ => Passing::Clone,
        };
        let name = Ident::from(receiver.self_token);
        passing.prepare(&mut receiver.mutability, name.span());
        self.arguments.push(name.to_token_stream());
        self.list.push(Variable::named(name, receiver.mutability.is_some(), passing));
    }

    fn add_as_written(&mut self, typed: &mut PatType, in_place: bool, needs: &Needs) {
        let attrs = take_attrs(typed, in_place);
        let is_plain = matches!(&*typed.pat, Pat::Ident(binding) if binding.by_ref.is_none());
        let passing = if is_plain { Passing::of(&typed.ty) } else { Passing::Clone };
        for_each_binding(&mut typed.pat, |binding| {
            let name = binding.ident.clone();
            let is_for_body_only = !in_place && !needs.any(std::slice::from_ref(&name));
            if !is_for_body_only {
                passing.prepare(&mut binding.mutability, name.span());
            }
            let mutability = binding.mutability.filter(|_| binding.by_ref.is_none());
            if is_for_body_only && binding.by_ref.is_none() {
                binding.mutability = None;
                passing.prepare(&mut binding.mutability, name.span());
            }
            // Clippy objects to any use of a `_name` that the user wrote.
            if is_for_body_only && name.to_string().starts_with('_') {
                binding.ident.set_span(Span::call_site().located_at(name.span()));
            }
            let is_mut = binding.mutability.is_some() && binding.by_ref.is_none();
            self.list.push(Variable {
                attrs: attrs.clone(),
                outer: binding.ident.clone(),
                inner: quote!(#mutability #name),
                ..Variable::named(name, is_mut, passing)
            });
        });
        let mut whole = Pat::clone(&typed.pat);
        for_each_binding(&mut whole, |binding| binding.mutability = None);
        self.add_argument(&attrs, &whole);
    }

    fn add_renamed(&mut self, typed: &mut PatType, index: usize, is_traced: bool) {
        let attrs = take_attrs(typed, false);
        let span = generated_at(typed.pat.span());
        let outer = format_ident!("arg{index}", span = span);
        let passing = Passing::of(&typed.ty);
        let mut mutability = None;
        passing.prepare(&mut mutability, span);
        // `#[instrument]` would record a plain name, but passes over one in parentheses.
        let renamed = if is_traced {
            quote_spanned!(span=> (#mutability #outer))
        } else {
            quote!(#mutability #outer)
        };
        let pattern = std::mem::replace(&mut *typed.pat, Pat::Verbatim(renamed));
        self.add_argument(&attrs, &outer);
        self.list.push(Variable {
            attrs,
            inner: pattern.to_token_stream(),
            names: names_in(&pattern),
            is_renamed: true,
            ..Variable::named(outer, mutability.is_some(), passing)
        });
    }

    /// Adds what the statements before an async tail declare. Each hides any earlier namesake.
    fn add_locals(&mut self, statements: &mut [Stmt]) {
        for statement in statements {
            let Stmt::Local(local) = statement else { continue };
            let passing = match (&local.pat, local.init.as_ref().map(|init| &*init.expr)) {
                (Pat::Type(typed), _) if matches!(*typed.pat, Pat::Ident(_)) => {
                    Passing::of(&typed.ty)
                }
                (Pat::Ident(_), Some(syn::Expr::Reference(borrow)))
                    if borrow.mutability.is_some() =>
                {
                    Passing::Reborrow
                }
                _ => Passing::Clone,
            };
            for_each_binding(&mut local.pat, |binding| {
                self.list.retain(|earlier| earlier.outer != binding.ident);
                let is_mut = binding.mutability.is_some() && binding.by_ref.is_none();
                self.list.push(Variable {
                    attrs: cfgs(&local.attrs),
                    ..Variable::named(binding.ident.clone(), is_mut, passing)
                });
            });
        }
    }

    fn add_argument(&mut self, attrs: &[Attribute], value: &impl ToTokens) {
        let cfgs = cfgs(attrs);
        self.arguments.push(quote!(#(#cfgs)* #value));
    }
}

impl Variable {
    fn named(name: Ident, is_mut: bool, passing: Passing) -> Self {
        let mutability = is_mut.then(|| Token![mut](name.span()));
        let inner = quote!(#mutability #name);
        Self {
            attrs: Vec::new(),
            inner,
            names: vec![name.clone()],
            outer: name,
            is_renamed: false,
            is_mut,
            passing,
        }
    }
}

impl Passing {
    pub fn is_reborrow(self) -> bool {
        matches!(self, Self::Reborrow | Self::ReborrowPinned)
    }

    pub fn of(ty: &Type) -> Self {
        match ty {
            Type::Group(group) => Self::of(&group.elem),
            Type::Paren(paren) => Self::of(&paren.elem),
            Type::Reference(reference) if reference.mutability.is_some() => Self::Reborrow,
            Type::Reference(_) => Self::Copy,
            Type::Path(path) => {
                match path.path.segments.last().map(|last| (&last.ident, &last.arguments)) {
                    Some((name, PathArguments::AngleBracketed(angled))) if name == "Pin" => {
                        match angled.args.first() {
                            Some(GenericArgument::Type(inner))
                                if Self::of(inner) == Self::Reborrow =>
                            {
                                Self::ReborrowPinned
                            }
                            _ => Self::Clone,
                        }
                    }
                    _ => Self::Clone,
                }
            }
            _ => Self::Clone,
        }
    }

    /// `Pin::as_mut` needs its variable to be `mut`.
    fn prepare(self, mutability: &mut Option<Token![mut]>, at: Span) {
        if self == Self::ReborrowPinned {
            mutability.get_or_insert(Token![mut](generated_at(at)));
        }
    }
}
