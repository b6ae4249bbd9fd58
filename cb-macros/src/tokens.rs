//! Small helpers over spans and token streams.

use std::collections::HashSet;

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::{Ident, Path};

/// A span for generated code: errors point at `span`, the user's names cannot see its locals, and
/// lints know that the user did not write it.
pub fn generated_at(span: Span) -> Span {
    Span::mixed_site().located_at(span)
}

/// Whether `path` ends in one of `names`.
pub fn ends_in(path: &Path, names: &[&str]) -> bool {
    path.segments.last().is_some_and(|last| names.iter().any(|name| last.ident == name))
}

/// The names that some code may refer to. It errs towards too many.
#[derive(Debug, Default)]
pub struct Mentions {
    values: HashSet<String>,
    /// The modules and types that paths start from.
    roots: HashSet<String>,
}

impl Mentions {
    pub fn of(code: &impl ToTokens) -> Self {
        let mut mentions = Self::default();
        mentions.add(code.to_token_stream());
        mentions
    }

    pub fn any(&self, names: &[Ident]) -> bool {
        names.iter().any(|name| self.values.contains(&name.unraw().to_string()))
    }

    pub fn has_type(&self, name: &str) -> bool {
        self.values.contains(name) || self.roots.contains(name)
    }

    /// Forgets `names`, which the code binds for itself.
    pub fn without(mut self, names: &[Ident]) -> Self {
        for name in names {
            self.values.remove(&name.unraw().to_string());
        }
        self
    }

    fn add(&mut self, tokens: TokenStream) {
        let tokens: Vec<_> = tokens.into_iter().collect();
        for (index, token) in tokens.iter().enumerate() {
            match token {
                TokenTree::Ident(name) => {
                    let (before, after) = (&tokens[..index], &tokens[index + 1..]);
                    let is_member = ends_with(before, ".") && !ends_with(before, "..");
                    if !is_member && !ends_with(before, "::") {
                        let is_root = after.get(..2).is_some_and(|next| ends_with(next, "::"));
                        let set = if is_root { &mut self.roots } else { &mut self.values };
                        set.insert(name.unraw().to_string());
                    }
                }
                TokenTree::Group(group) => self.add(group.stream()),
                // A format string captures the names in its braces.
                TokenTree::Literal(literal) => {
                    let text = literal.to_string();
                    let captures =
                        text.split('{').skip(1).filter_map(|rest| rest.split('}').next());
                    let names = captures
                        .flat_map(|spec| spec.split(|c: char| !c.is_alphanumeric() && c != '_'));
                    self.values.extend(names.map(str::to_owned));
                }
                TokenTree::Punct(_) => {}
            }
        }
    }
}

fn ends_with(tokens: &[TokenTree], punctuation: &str) -> bool {
    let mut tokens = tokens.iter().rev();
    punctuation.chars().rev().all(
        |wanted| matches!(tokens.next(), Some(TokenTree::Punct(punct)) if punct.as_char() == wanted),
    )
}
