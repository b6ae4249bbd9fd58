//! Gives `self` another name in a body, so that each attempt can have its own copy or reborrow.

use proc_macro2::{Group, Span, TokenStream, TokenTree};
use syn::visit_mut::{self, VisitMut};
use syn::{Block, ExprPath, Ident, Item, Macro};

use crate::tokens::generated_at;

pub fn alias(at: Span) -> Ident {
    Ident::new("__cb_self", generated_at(at))
}

pub fn rename_in(body: &mut Block) {
    Rename.visit_block_mut(body);
}

struct Rename;

impl VisitMut for Rename {
    fn visit_expr_path_mut(&mut self, expr: &mut ExprPath) {
        if expr.path.is_ident("self") {
            expr.path = alias(expr.path.segments[0].ident.span()).into();
        }
    }

    fn visit_macro_mut(&mut self, call: &mut Macro) {
        call.tokens = rename_tokens(std::mem::take(&mut call.tokens));
    }

    /// A nested item has its own `self`, but a local macro sees ours.
    fn visit_item_mut(&mut self, item: &mut Item) {
        if matches!(item, Item::Macro(_)) {
            visit_mut::visit_item_mut(self, item);
        }
    }
}

fn rename_tokens(tokens: TokenStream) -> TokenStream {
    let mut tokens = tokens.into_iter().peekable();
    let mut renamed = TokenStream::new();
    while let Some(token) = tokens.next() {
        let starts_path =
            matches!(tokens.peek(), Some(TokenTree::Punct(punct)) if punct.as_char() == ':');
        renamed.extend([match token {
            TokenTree::Ident(name) if name == "self" && !starts_path => alias(name.span()).into(),
            TokenTree::Group(group) => {
                let mut inner = Group::new(group.delimiter(), rename_tokens(group.stream()));
                inner.set_span(group.span());
                inner.into()
            }
            other => other,
        }]);
    }
    renamed
}
