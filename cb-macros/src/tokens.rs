//! Small helpers over spans and token streams.

use std::collections::HashSet;

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::Ident;
use syn::ext::IdentExt;

/// A span for generated code: errors point at `span`, the user's names cannot see its locals, and
/// lints know that the user did not write it.
pub fn generated_at(span: Span) -> Span {
    Span::mixed_site().located_at(span)
}

/// The names that some code may refer to. It errs towards too many.
#[derive(Debug, Default)]
pub struct Mentions(HashSet<String>);

impl Mentions {
    pub fn of(code: &impl ToTokens) -> Self {
        let mut mentions = Self::default();
        mentions.add(code.to_token_stream());
        mentions
    }

    pub fn any(&self, names: &[Ident]) -> bool {
        names.iter().any(|name| self.0.contains(&name.unraw().to_string()))
    }

    fn add(&mut self, tokens: TokenStream) {
        for token in tokens {
            match token {
                TokenTree::Ident(name) => self.0.extend([name.unraw().to_string()]),
                TokenTree::Group(group) => self.add(group.stream()),
                // A format string captures the names in its braces.
                TokenTree::Literal(literal) => {
                    let text = literal.to_string();
                    let captures =
                        text.split('{').skip(1).filter_map(|rest| rest.split('}').next());
                    let names = captures
                        .flat_map(|spec| spec.split(|c: char| !c.is_alphanumeric() && c != '_'));
                    self.0.extend(names.map(str::to_owned));
                }
                TokenTree::Punct(_) => {}
            }
        }
    }
}
