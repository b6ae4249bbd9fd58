//! Runs one check through every way in: the attribute, `Policy` and `Breaker`, sync and async.

use cb_core::testing::sandbox;
use cb_core::{Breaker, Classifies, ErrorKind, Outcome, Policy};
use futures::future::LocalBoxFuture;

use crate::{Error, Script};

/// What a [`Script`] answers.
pub type Answer = Result<usize, Error>;

type Caller = for<'a> fn(Breaker, &'a Script) -> LocalBoxFuture<'a, Answer>;

/// One way to make a protected call.
#[derive(Debug)]
pub struct Way {
    /// The breaker that calls go through.
    pub breaker: Breaker,
    caller: Caller,
}

impl Way {
    /// One protected call to `script`.
    #[must_use]
    pub fn call<'a>(&self, script: &'a Script) -> LocalBoxFuture<'a, Answer> {
        (self.caller)(self.breaker.clone(), script)
    }

    /// Makes a call for each of a [`Script`]'s letters, and returns the [`letter`] of each result.
    pub async fn run(&self, answers: &str) -> String {
        let mut results = String::new();
        for answer in answers.chars() {
            results.push(letter(&self.call(&Script::new(&answer.to_string())).await));
        }
        results
    }

    /// Makes one call whose attempts get `answers`. Returns its [`letter`], and how many it made.
    pub async fn attempts(&self, answers: &str) -> (char, usize) {
        let script = Script::new(answers);
        (letter(&self.call(&script).await), script.calls())
    }
}

/// A script's own letter, or `o` for open, `r` for rate limited, `s` for saturated, `t` for timed out and `f` for the
/// fallback's answer, which is 0.
#[must_use]
pub fn letter(answer: &Answer) -> char {
    match answer {
        Ok(0) => 'f',
        Ok(_) => 'S',
        Err(Error::Down) => 'F',
        Err(Error::Declined) => 'D',
        Err(Error::Breaker(error)) => match error.kind() {
            ErrorKind::Open => 'o',
            ErrorKind::RateLimited => 'r',
            ErrorKind::Saturated => 's',
            ErrorKind::TimedOut => 't',
            _ => '?',
        },
    }
}

/// What [`ways!`](crate::ways!) and [`async_ways!`](crate::async_ways!) make.
#[derive(Debug)]
#[must_use]
pub struct Ways {
    register: fn() -> Breaker,
    /// With no function option, the breaker's own methods are ways in too.
    is_plain: bool,
    callers: Vec<(&'static str, Caller)>,
}

impl Ways {
    #[doc(hidden)]
    pub fn new(
        register: fn() -> Breaker,
        is_plain: bool,
        attribute: Caller,
        policy: Caller,
    ) -> Self {
        let mut callers = vec![("the async attribute", attribute), ("Policy::call_async", policy)];
        if is_plain {
            callers.push(("Breaker::call_async", |breaker, script| {
                Box::pin(async move { Ok(breaker.call_async(script.answer_async()).await?) })
            }));
        }
        Self { register, is_plain, callers }
    }

    #[doc(hidden)]
    pub fn and_sync(mut self, attribute: Caller, policy: Caller) -> Self {
        self.callers.extend([("the sync attribute", attribute), ("Policy::call", policy)]);
        if self.is_plain {
            self.callers.push(("Breaker::call", |breaker, script| {
                Box::pin(async move { Ok(breaker.call(|| script.answer())?) })
            }));
            self.callers.push(("Breaker::try_acquire", |breaker, script| {
                Box::pin(async move {
                    let permit = breaker.try_acquire()?;
                    let value = script.answer()?;
                    permit.record(Outcome::Success);
                    Ok(value)
                })
            }));
        }
        self
    }

    /// Runs `check` once for each way, [`paused`].
    pub fn check(self, check: impl AsyncFn(Way)) {
        for (label, caller) in self.callers {
            println!("through {label}");
            paused(async { check(Way { breaker: (self.register)(), caller }).await });
        }
    }
}

/// Runs `test` in a new sandbox, with tokio's time paused.
#[expect(clippy::missing_panics_doc)]
pub fn paused<T>(test: impl Future<Output = T>) -> T {
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
    runtime.unwrap().block_on(async {
        let _sandbox = sandbox();
        test.await
    })
}

#[doc(hidden)]
pub fn through_policy<T: Classifies<usize> + ?Sized>(
    policy: &Policy<Error, T>,
    script: &Script,
    fallback: Option<usize>,
) -> Answer {
    Ok(match fallback {
        Some(value) => policy.call_or_else(|| script.answer(), |_| Ok(value)),
        None => policy.call(|| script.answer()),
    }?)
}

#[doc(hidden)]
pub async fn through_timed_policy<T: Classifies<usize> + ?Sized>(
    policy: &Policy<Error, T>,
    script: &Script,
    fallback: Option<usize>,
) -> Answer {
    let body = || script.answer_async();
    Ok(match fallback {
        Some(value) => policy.call_async_or_else(body, |_| async move { Ok(value) }).await,
        None => policy.call_async(body).await,
    }?)
}

/// The async [`Ways`] of `[breaker settings]`, `[function options]` and `fallback = 0`. An option
/// that the builder spells differently is `option = attribute's => builder's`.
#[macro_export]
macro_rules! async_ways {
    (
        [$($setting:ident = $value:expr),*]
        $(, [$($option:ident = $choice:expr $(=> $built:expr)?),*])?
        $(, fallback = $answer:literal)?
    ) => {{
        const NAME: &str = concat!(module_path!(), ":", line!(), ":", column!());

        #[cb_core::circuit_breaker(
            name = NAME $(, $setting = $value)* $($(, $option = $choice)*)? $(, fallback = |_| Ok($answer))?
        )]
        async fn annotated(script: &$crate::Script) -> $crate::Answer {
            script.answer_async().await
        }

        $crate::Ways::new(
            || cb_core::Breaker::builder(NAME)$(.$setting($value))*.register().unwrap(),
            stringify!($($($option)*)? $($answer)?).is_empty(),
            |_, script| Box::pin(annotated(script)),
            |breaker, script| Box::pin(async move {
                let policy = cb_core::Policy::builder(breaker)$($(.$option($crate::first!($($built,)? $choice)))*)?;
                let fallback = $crate::first!($(Some($answer),)? None);
                $crate::through_timed_policy(&policy.build().unwrap(), script, fallback).await
            }),
        )
    }};
}

/// [`async_ways!`], and the sync ones too.
#[macro_export]
macro_rules! ways {
    (
        [$($setting:ident = $value:expr),*]
        $(, [$($option:ident = $choice:expr $(=> $built:expr)?),*])?
        $(, fallback = $answer:literal)?
    ) => {{
        const NAME: &str = concat!(module_path!(), ":", line!(), ":", column!());

        #[cb_core::circuit_breaker(
            name = NAME $(, $setting = $value)* $($(, $option = $choice)*)? $(, fallback = |_| Ok($answer))?
        )]
        fn annotated(script: &$crate::Script) -> $crate::Answer {
            script.answer()
        }

        $crate::async_ways!(
            [$($setting = $value),*] $(, [$($option = $choice $(=> $built)?),*])? $(, fallback = $answer)?
        )
        .and_sync(
            |_, script| Box::pin(async { annotated(script) }),
            |breaker, script| Box::pin(async move {
                let policy = cb_core::Policy::builder(breaker)$($(.$option($crate::first!($($built,)? $choice)))*)?;
                let fallback = $crate::first!($(Some($answer),)? None);
                $crate::through_policy(&policy.build().unwrap(), script, fallback)
            }),
        )
    }};
}

#[doc(hidden)]
#[macro_export]
macro_rules! first {
    ($first:expr $(, $rest:expr)?) => {
        $first
    };
}
