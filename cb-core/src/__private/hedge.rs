//! An attempt of an annotated function that may be hedged.

use std::pin::Pin;
use std::task::{Context, Poll};

use crate::call::{Call, Ended, Race, Source};
use crate::circuit::Outcome;

struct Bodies<M, C> {
    body: M,
    classify: C,
}

impl<M, C, F, T, E> Source for Bodies<M, C>
where
    M: FnMut() -> F,
    C: Fn(&Result<T, E>) -> Outcome,
    F: Future<Output = Result<T, E>>,
{
    type Value = T;
    type Error = E;
    type Future = F;

    #[inline]
    fn start(&mut self, _: bool) -> F {
        (self.body)()
    }

    #[inline]
    fn classify(&self, result: &Result<T, E>) -> Outcome {
        (self.classify)(result)
    }
}

pin_project_lite::pin_project! {
    pub struct Hedged<'c, 'a, M, C, F> {
        #[pin]
        race: Race<'a, F>,
        call: &'c mut Call<'a>,
        bodies: Bodies<M, C>,
    }

    impl<M, C, F> PinnedDrop for Hedged<'_, '_, M, C, F> {
        #[inline]
        fn drop(this: Pin<&mut Self>) {
            let this = this.project();
            this.race.clear(this.call);
        }
    }
}

#[inline]
pub fn hedged<'c, 'a, M, C, F, T, E>(
    call: &'c mut Call<'a>,
    body: M,
    classify: C,
) -> Hedged<'c, 'a, M, C, F>
where
    M: FnMut() -> F,
    F: Future<Output = Result<T, E>>,
    C: Fn(&Result<T, E>) -> Outcome,
{
    let mut bodies = Bodies { body, classify };
    Hedged { race: Race::start(call, &mut bodies.body), call, bodies }
}

impl<M, C, F, T, E> Future for Hedged<'_, '_, M, C, F>
where
    M: FnMut() -> F,
    C: Fn(&Result<T, E>) -> Outcome,
    F: Future<Output = Result<T, E>>,
{
    type Output = Ended<T, E>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        this.race.poll(this.call, this.bodies, cx)
    }
}
