//! Gives `self` another name in a body, so that each attempt can have its own copy or reborrow.

use proc_macro2::{Group, Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, ExprPath, Ident, Item, LitStr, Macro};

const ALIAS: &str = "__cb_self";

/// The macros of std, anyhow, log and tracing whose strings capture names, as in `"{self:?}"`.
const FORMATTING: &str = "format format_args print println eprint eprintln write writeln panic \
    unreachable todo unimplemented assert assert_eq assert_ne debug_assert debug_assert_eq \
    debug_assert_ne anyhow bail ensure trace debug info warn error event log";

/// It has the hygiene of the `self` that it replaces, so that a format string can capture it.
pub fn alias(at: Span) -> Ident {
    Ident::new(ALIAS, at)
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
        let callee = call.path.segments.last().map(|last| &last.ident);
        call.tokens = rename_tokens(std::mem::take(&mut call.tokens), callee);
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Verbatim(unread) => *unread = rename_tokens(std::mem::take(unread), None),
            _ => visit_mut::visit_expr_mut(self, expr),
        }
    }

    /// A nested item has its own `self`, but a local macro sees ours.
    fn visit_item_mut(&mut self, item: &mut Item) {
        if matches!(item, Item::Macro(_)) {
            visit_mut::visit_item_mut(self, item);
        }
    }
}

/// `callee` is the macro that these tokens are the arguments of.
fn rename_tokens(tokens: TokenStream, callee: Option<&Ident>) -> TokenStream {
    let formats = callee.is_some_and(|callee| FORMATTING.split(' ').any(|name| callee == name));
    let tokens: Vec<_> = tokens.into_iter().collect();
    let renamed = tokens.iter().enumerate().map(|(index, token)| match token {
        TokenTree::Ident(name) if name == "self" && !is_punct(tokens.get(index + 1), ':') => {
            alias(name.span()).into_token_stream()
        }
        TokenTree::Literal(_) if formats => rename_capture(token.to_token_stream()),
        TokenTree::Group(group) => {
            let callee = match &tokens[..index] {
                [.., TokenTree::Ident(name), bang] if is_punct(Some(bang), '!') => Some(name),
                _ => None,
            };
            let mut inner = Group::new(group.delimiter(), rename_tokens(group.stream(), callee));
            inner.set_span(group.span());
            inner.into_token_stream()
        }
        other => other.to_token_stream(),
    });
    renamed.collect()
}

fn rename_capture(literal: TokenStream) -> TokenStream {
    let Ok(text) = syn::parse2::<LitStr>(literal.clone()) else { return literal };
    let written = text.value();
    let rename = |part: &str| {
        part.replace("{self}", &format!("{{{ALIAS}}}")).replace("{self:", &format!("{{{ALIAS}:"))
    };
    let renamed = written.split("{{").map(rename).collect::<Vec<_>>().join("{{");
    if renamed == written {
        literal
    } else {
        LitStr::new(&renamed, text.span()).into_token_stream()
    }
}

fn is_punct(token: Option<&TokenTree>, wanted: char) -> bool {
    matches!(token, Some(TokenTree::Punct(punct)) if punct.as_char() == wanted)
}
