//! Turns the function's body into the closure or future of one attempt.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::{Block, Token, Type};

use super::attributes::{cfgs, relaxed};
use super::receiver;
use super::variables::{Needs, Passing, Variable};
use crate::function::Flavor;
use crate::options::{Fallback, Options};
use crate::tokens::{Mentions, generated_at};

pub struct Body<'a> {
    pub options: &'a Options,
    pub flavor: Flavor,
    pub output: &'a Type,
    pub needs: &'a Needs,
}

/// The code that takes the variables to the body, and back to the fallback if the body never ran.
#[derive(Default)]
pub struct Handover {
    /// Once, at the start of the call.
    pub start: TokenStream,
    /// Before each attempt: its own copies.
    copies: TokenStream,
    /// Inside the attempt: the variables in their order, which is then their drop order too.
    rebinds: TokenStream,
    /// The same order for variables that an async block keeps where it captured them: it drops
    /// them in the order in which it first mentions them.
    mentions: Vec<TokenStream>,
    /// Before the fallback.
    pub take_back: TokenStream,
}

impl Body<'_> {
    /// The expression for one attempt, and the statements around it.
    pub fn expand(&self, mut block: Block, variables: &[Variable]) -> (TokenStream, Handover) {
        let used = Mentions::of(&block);
        let mut handover = Handover::default();
        // Binding a variable again inside an async block would store it twice. But a pattern can be
        // taken apart only there, and an unused variable is still to get its warning.
        let stays_captured = self.flavor != Flavor::Sync
            && variables.iter().all(|variable| {
                let may_be_unused = variable.outer == "self";
                !variable.is_renamed
                    && (may_be_unused
                        || used.any(&variable.names)
                        || self.needs.any(&variable.names))
            });
        for variable in variables {
            let is_needed_again = self.options.repeats()
                || self.needs.after_attempt(&variable.names)
                || (self.options.falls_back_on_failure() && self.fallback_needs(variable));
            let is_copied = is_needed_again && used.any(&variable.names);
            // What the body never mentions can stay outside, and then need not be `Clone`.
            let is_moved = !is_needed_again && self.flavor != Flavor::AsyncTail;
            if variable.outer != "self" {
                let rebind = self.hand_over(variable, is_copied, is_moved, &mut handover);
                if stays_captured && !rebind.is_empty() {
                    let (name, cfgs) = (&variable.names[0], cfgs(&variable.attrs));
                    handover.copies.extend(rebind);
                    handover.mentions.insert(0, quote!(#(#cfgs)* let _ = &#name;));
                } else {
                    handover.rebinds.extend(rebind);
                }
            } else if is_copied && variable.passing != Passing::Copy {
                receiver::rename_in(&mut block);
                let alias = receiver::alias(variable.outer.span());
                let (copy, span) = (variable.copy(), generated_at(alias.span()));
                handover.start.extend(variable.is_mut.then(|| variable.mark_used()));
                handover.copies.extend(quote_spanned!(span=> let mut #alias = #copy;));
                handover.mentions.push(quote!(let _ = &#alias;));
            } else if is_moved && used.any(&variable.names) {
                // Mentioning all of `self` keeps a closure from capturing it field by field.
                let receiver = &variable.outer;
                handover.mentions.push(quote!(let _ = &#receiver;));
            }
        }

        let (output, statements) = (self.output, &block.stmts);
        let Handover { copies, rebinds, mentions, .. } = &handover;
        let span = generated_at(block.brace_token.span.join());
        let block = quote_spanned!(span=> { #(#statements)* });
        let attempt = if self.flavor == Flavor::Sync {
            quote_spanned!(span=> #copies move || -> #output { #(#mentions)* #rebinds #block })
        } else {
            let typed_return = typed_return(output);
            quote_spanned!(span=> #copies async move { #typed_return #(#mentions)* #rebinds #block })
        };
        (attempt, handover)
    }

    /// Copies of the arguments that a rule looks at.
    pub fn copies_for_rules(&self, variables: &[Variable]) -> TokenStream {
        let needed = |variable: &&Variable| {
            variable.outer != "self"
                && variable.passing == Passing::Clone
                && self.needs.after_attempt(&variable.names)
        };
        let copies = variables.iter().filter(needed).map(|variable| {
            let (outer, copy) = (&variable.outer, variable.copy());
            quote_spanned!(generated_at(outer.span())=> let #outer = #copy;)
        });
        copies.collect()
    }

    fn fallback_needs(&self, variable: &Variable) -> bool {
        self.options.fallback().is_some_and(|fallback| match fallback {
            Fallback::Path(_) => true,
            Fallback::Closure(closure) => Mentions::of(&closure.body).any(&variable.names),
        })
    }

    /// Returns the statements that give the variable its name in the body.
    fn hand_over(
        &self,
        variable: &Variable,
        is_copied: bool,
        is_moved: bool,
        to: &mut Handover,
    ) -> TokenStream {
        let Variable { attrs, outer, inner, .. } = variable;
        let (relaxed, span) = (relaxed(attrs), generated_at(outer.span()));
        let relaxed = quote!(#(#relaxed)*);
        let mutability = variable.is_mut.then(|| Token![mut](span));
        to.start.extend(variable.is_mut.then(|| variable.mark_used()));
        if is_copied {
            // Were it only ever cloned, clippy would ask for it to be taken by reference.
            if self.flavor == Flavor::Sync && variable.passing == Passing::Clone {
                to.start.extend(quote_spanned!(span=> #relaxed let #mutability #outer = #outer;));
                to.start.extend(variable.is_mut.then(|| variable.mark_used()));
            }
            let copy = variable.copy();
            to.copies.extend(
                quote_spanned!(span=> #relaxed let #outer = __cb::__private::Held::new(#copy);),
            );
        } else if is_moved {
            to.start.extend(
                quote_spanned!(span=> #relaxed let #outer = __cb::__private::Held::new(#outer);),
            );
        } else {
            return TokenStream::new();
        }

        let value = quote_spanned!(span=> __cb::__private::Held::take(#outer));
        if is_moved && self.fallback_needs(variable) {
            to.take_back.extend(quote_spanned!(span=> #relaxed let #mutability #outer = #value;));
            if variable.is_mut || self.needs.any(&variable.names) {
                to.take_back.extend(variable.mark_used());
            }
        }
        if variable.is_renamed {
            // As in a function, what the pattern doesn't bind lives on, and drops after what it does.
            return quote_spanned!(span=> #relaxed let mut #outer = #value; #(#attrs)* let #inner = #outer;);
        }
        // An argument that only an option uses is not unused, nor is the `mut` of an earlier local.
        let is_used = self.needs.any(&variable.names) || self.flavor == Flavor::AsyncTail;
        let mark_used = is_used.then(|| variable.mark_used());
        quote_spanned!(span=> #(#attrs)* let #inner = #value; #mark_used)
    }
}

impl Variable {
    /// One attempt's copy or reborrow.
    fn copy(&self) -> TokenStream {
        let (outer, span) = (&self.outer, generated_at(self.outer.span()));
        match self.passing {
            Passing::Clone => quote_spanned!(span=> __cb::__private::again(&#outer)),
            Passing::Copy => outer.to_token_stream(),
            Passing::Reborrow => quote_spanned!(span=> &mut *#outer),
            Passing::ReborrowPinned => quote_spanned!(span=> ::core::pin::Pin::as_mut(&mut #outer)),
        }
    }

    /// Keeps the variable and its `mut` from being called unused, now that it has several bindings.
    fn mark_used(&self) -> TokenStream {
        let (outer, cfgs) = (&self.outer, cfgs(&self.attrs));
        let mutability = self.is_mut.then(<Token![mut]>::default);
        quote!(#(#cfgs)* let _ = &#mutability #outer;)
    }
}

/// A `return` that is never taken. It gives an async block its type before the first real one, so
/// that `?` and coercions such as `Ok(Box::new(x))` work as they do in a function.
pub fn typed_return(output: &Type) -> TokenStream {
    quote_spanned! {proc_macro2::Span::mixed_site()=>
        if let ::core::option::Option::Some(__cb_never) = ::core::option::Option::None::<#output> {
            return __cb_never;
        }
    }
}
