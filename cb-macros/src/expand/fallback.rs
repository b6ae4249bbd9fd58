//! What follows the attempts: the fallback, or the rejection as the function's error.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprClosure, Ident, Stmt};

use super::steps::Steps;
use crate::function::names_in;
use crate::options::{Fallback, ungrouped};
use crate::tokens::{Mentions, ends_in, generated_at};

impl Steps<'_> {
    /// The function's last statements, with `__cb_cause` and `__cb_breaker` in scope.
    pub fn ending(&self, arguments: &[TokenStream], names: &[Ident]) -> TokenStream {
        let (output, span) = (self.output, self.span);
        let answer = match self.options.fallback() {
            None => {
                return quote_spanned!(span=> __cb::__private::raise::<#output, _, _, _>(__cb_cause));
            }
            Some(Fallback::Closure(closure)) => self.closure(closure),
            Some(Fallback::Path(path)) => {
                // An argument may have the function's name.
                let module = matches!(ungrouped(path), Expr::Path(bare) if names.iter().any(|name| bare.path.is_ident(name)))
                    .then(|| quote_spanned!(path.span()=> self::));
                let call =
                    quote_spanned!(generated_at(path.span())=> #module #path(#(#arguments),*));
                let answer = self.resolve(&call, path.span(), &TokenStream::new());
                quote_spanned!(span=> ::core::mem::drop(__cb_cause); #answer)
            }
        };
        quote_spanned!(span=> __cb::__private::count_fallback(&__cb_breaker); #answer)
    }

    /// A closure is spliced in, not called, so that it may move any argument and await.
    fn closure(&self, closure: &ExprClosure) -> TokenStream {
        let (body, span) = (&closure.body, self.span);
        let bind = match closure.inputs.first() {
            Some(cause) if Mentions::of(body).any(&names_in(cause)) => {
                quote_spanned!(span=> let #cause = __cb_cause;)
            }
            _ => quote_spanned!(span=> ::core::mem::drop(__cb_cause);),
        };
        if !self.is_async || closure.asyncness.is_some() || is_plainly_no_future(body) {
            let body = match &**body {
                Expr::Block(block) if block.label.is_none() => {
                    let statements = &block.block.stmts;
                    quote_spanned!(generated_at(block.span())=> { #(#statements)* })
                }
                other => other.to_token_stream(),
            };
            return quote!(#bind #body);
        }
        // A failure may not be `Send`, so it is gone before the await. A rejection may be borrowed.
        if self.options.falls_back_on_failure() {
            return self.resolve(body, body.span(), &bind);
        }
        let answer = self.resolve(body, body.span(), &TokenStream::new());
        quote!(#bind #answer)
    }

    /// `value`, awaited if it turns out to be a future. `setup` lasts only until it is made.
    fn resolve(&self, value: &impl ToTokens, at: Span, setup: &TokenStream) -> TokenStream {
        let (output, span) = (self.output, generated_at(at));
        if !self.is_async {
            return quote_spanned!(span=> __cb::__private::immediate::<#output, _>(#value));
        }
        quote_spanned! {span=>
            let __cb_future = {
                #setup
                let __cb_value = #value;
                match __cb::__private::reply::<#output, _, _>(__cb_value) {
                    __cb::__private::Reply::Now(__cb_result) => return __cb_result,
                    __cb::__private::Reply::Later(__cb_future) => __cb_future,
                }
            };
            let __cb_value = __cb_future.await;
            __cb::__private::immediate::<#output, _>(__cb_value)
        }
    }
}

/// Such an expression is returned as it stands, where it gets coercions and may diverge.
fn is_plainly_no_future(expr: &Expr) -> bool {
    let ends_so = |block: &syn::Block| match block.stmts.last() {
        Some(Stmt::Expr(last, None)) => is_plainly_no_future(last),
        _ => true,
    };
    match ungrouped(expr) {
        Expr::Await(_) | Expr::Return(_) => true,
        Expr::Call(call) => {
            matches!(&*call.func, Expr::Path(function) if ends_in(&function.path, &["Ok", "Err"]))
        }
        // These take their type from where they are used.
        Expr::MethodCall(call) => {
            ["collect", "into", "try_into", "parse"].iter().any(|name| call.method == name)
        }
        Expr::Macro(call) => {
            ends_in(&call.mac.path, &["panic", "unreachable", "todo", "unimplemented", "bail"])
        }
        Expr::Block(block) => ends_so(&block.block),
        Expr::If(choice) => ends_so(&choice.then_branch),
        Expr::Match(choice) => choice.arms.iter().all(|arm| is_plainly_no_future(&arm.body)),
        _ => false,
    }
}
