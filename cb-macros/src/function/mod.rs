//! Models the annotated function: where its body is, and what that returns.

mod output;
mod pattern;
mod stream;

pub use output::{is_future, is_named_result, mutable_borrow};
pub use pattern::{for_each_binding, is_rebuildable, names_in};
use proc_macro2::{Group, Span, TokenStream, TokenTree};
use quote::quote;
pub use stream::{Stream, stream_in_signature};
use syn::{
    Block, Error, Expr, ExprAsync, FnArg, Ident, ItemFn, ReceiverKind, ReturnType, Stmt,
    TraitItemFn, Type,
};

use crate::expand::Passing;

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
    /// The stream of `Result`s that the body returns, if the signature shows one.
    pub stream: Option<Stream>,
}

impl Function {
    pub fn parse(tokens: TokenStream) -> syn::Result<Self> {
        let mut item: ItemFn = syn::parse2(tokens.clone()).or_else(|error| {
            with_unread_body(tokens.clone()).ok_or_else(|| not_a_function(tokens, error))
        })?;
        if let Some(keyword) = item.sig.constness {
            return Err(Error::new_spanned(
                keyword,
                "a breaker keeps state at run time: remove `const`",
            ));
        }
        let declared = match item.sig.output.clone() {
            ReturnType::Type(_, declared) => declared,
            ReturnType::Default => syn::parse_quote!(()),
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
        if matches!(&output, Type::Tuple(tuple) if tuple.elems.is_empty()) {
            let problem = "`#[circuit_breaker]` needs a function that returns `Result`: add `-> Result<(), E>`";
            return Err(Error::new(item.sig.ident.span(), problem));
        }
        Ok(Self {
            item,
            flavor,
            output_span: output::span(&output),
            stream: Stream::in_output(&output),
            output: output::nameable(output),
        })
    }

    pub fn is_async(&self) -> bool {
        self.flavor != Flavor::Sync
    }

    /// The names that the signature binds, `self` included.
    pub fn arguments(&self) -> Vec<Ident> {
        let names = |input: &FnArg| match input {
            FnArg::Receiver(receiver) => vec![receiver.self_token.into()],
            FnArg::Typed(typed) => names_in(&typed.pat),
        };
        self.item.sig.inputs.iter().flat_map(names).collect()
    }

    /// Whether an argument is a `&mut`.
    pub fn borrows_mutably(&self) -> bool {
        self.item.sig.inputs.iter().any(|input| match input {
            FnArg::Receiver(receiver) => match &receiver.kind {
                ReceiverKind::Typed(_, ty) => Passing::of(ty).is_reborrow(),
                kind => matches!(kind, ReceiverKind::Reference(.., Some(_))),
            },
            FnArg::Typed(typed) => Passing::of(&typed.ty).is_reborrow(),
        })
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

/// A body that cannot be parsed is protected unread. The compiler then reports its mistake once,
/// and an editor still completes the half-written line.
fn with_unread_body(tokens: TokenStream) -> Option<ItemFn> {
    let mut tokens: Vec<_> = tokens.into_iter().collect();
    let TokenTree::Group(body) = tokens.pop()? else { return None };
    let mut empty = Group::new(body.delimiter(), TokenStream::new());
    empty.set_span(body.span());
    let mut item: ItemFn = syn::parse2(quote!(#(#tokens)* #empty)).ok()?;
    item.block.stmts.push(Stmt::Expr(Expr::Verbatim(body.stream()), None));
    // The async block of a function that returns a future would have to be found.
    match &item.sig.output {
        ReturnType::Type(_, declared) if output::of_future(declared).is_some() => None,
        _ => Some(item),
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
        Ok(_) => Error::new(
            error.span(),
            "`#[circuit_breaker]` goes on a function or an `impl` block: move it to one that returns `Result`",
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
            Expr::Paren(paren) => within(&mut paren.expr),
            Expr::Cast(cast) => within(&mut cast.expr),
            Expr::Return(exit) => within(exit.expr.as_mut()?),
            Expr::Block(block) => async_tail(&mut block.block),
            Expr::Call(call) if is_box_pin(&call.func) => within(call.args.first_mut()?),
            Expr::MethodCall(call) if wrappers.iter().any(|name| call.method == name) => {
                within(&mut call.receiver)
            }
            _ => None,
        }
    }

    match block.stmts.last_mut()? {
        Stmt::Expr(expr, None) | Stmt::Expr(expr @ Expr::Return(_), _) => within(expr),
        _ => None,
    }
}
