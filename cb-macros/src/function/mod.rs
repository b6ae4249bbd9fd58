//! Models the annotated function: where its body is, and what that returns.

mod output;
mod pattern;

pub use pattern::{for_each_binding, is_rebuildable, names_in};
use proc_macro2::{Span, TokenStream};
use syn::{Block, Error, Expr, ExprAsync, ItemFn, ReturnType, Stmt, TraitItemFn, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavor {
    Sync,
    Async,
    /// A sync function that ends in an async block: `-> impl Future`, or `#[async_trait]`'s output.
    AsyncTail,
}

pub struct Function {
    pub item: ItemFn,
    pub flavor: Flavor,
    /// What the body returns, in a form that may be written inside it.
    pub output: Type,
    /// Where errors about the return type point.
    pub output_span: Span,
}

impl Function {
    pub fn parse(tokens: TokenStream) -> syn::Result<Self> {
        let mut item: ItemFn =
            syn::parse2(tokens.clone()).map_err(|error| not_a_function(tokens, error))?;
        if let Some(keyword) = item.sig.constness {
            return Err(Error::new_spanned(
                keyword,
                "a breaker keeps state at run time: remove `const`",
            ));
        }
        let ReturnType::Type(_, declared) = item.sig.output.clone() else {
            let problem = "`#[circuit_breaker]` needs a function that returns `Result`: add `-> Result<(), E>`";
            return Err(Error::new(item.sig.ident.span(), problem));
        };
        let (flavor, output) = if item.sig.asyncness.is_some() {
            (Flavor::Async, *declared)
        } else if async_tail(&mut item.block).is_some() {
            (
                Flavor::AsyncTail,
                output::of_future(&declared).unwrap_or_else(|| syn::parse_quote!(_)),
            )
        } else if output::of_future(&declared).is_some() {
            let problem = "the breaker protects the `async` block that ends this function, and there is none: \
                           end it with `async move { .. }`, or make it an `async fn`";
            return Err(Error::new_spanned(declared, problem));
        } else {
            (Flavor::Sync, *declared)
        };
        Ok(Self {
            item,
            flavor,
            output_span: output::span(&output),
            output: output::nameable(output),
        })
    }

    pub fn is_async(&self) -> bool {
        self.flavor != Flavor::Sync
    }

    /// The block to protect.
    pub fn body(&mut self) -> &mut Block {
        if self.flavor != Flavor::AsyncTail {
            return &mut self.item.block;
        }
        let tail = async_tail(&mut self.item.block).expect("`parse` found it");
        // The body moves into an inner block, which can only take what this one owns.
        tail.capture.get_or_insert_default();
        &mut tail.block
    }
}

fn not_a_function(tokens: TokenStream, error: Error) -> Error {
    if let Ok(TraitItemFn { default: None, sig, .. }) = syn::parse2(tokens.clone()) {
        return Error::new(
            sig.ident.span(),
            "this method has no body to protect: put the attribute on its implementations",
        );
    }
    match syn::parse2::<syn::Item>(tokens) {
        Ok(syn::Item::Impl(block)) => Error::new_spanned(
            block.impl_token,
            "`#[circuit_breaker]` goes on a function: put it on each method",
        ),
        Ok(_) => Error::new(
            error.span(),
            "`#[circuit_breaker]` goes on a function: move it to one that returns `Result`",
        ),
        Err(_) => error,
    }
}

fn async_tail(block: &mut Block) -> Option<&mut ExprAsync> {
    fn within(expr: &mut Expr) -> Option<&mut ExprAsync> {
        let is_box_pin = |function: &Expr| matches!(function, Expr::Path(path) if path.path.segments.iter().rev().map(|segment| &segment.ident).take(2).eq(["pin", "Box"]));
        let wrappers = ["boxed", "boxed_local", "instrument", "in_current_span"];
        match expr {
            Expr::Async(block) => Some(block),
            Expr::Group(group) => within(&mut group.expr),
            Expr::Block(block) => async_tail(&mut block.block),
            Expr::Call(call) if is_box_pin(&call.func) => within(call.args.first_mut()?),
            Expr::MethodCall(call) if wrappers.iter().any(|name| call.method == name) => {
                within(&mut call.receiver)
            }
            _ => None,
        }
    }

    match block.stmts.last_mut()? {
        Stmt::Expr(expr, None) => within(expr),
        _ => None,
    }
}
