//! What the middlewares above and below ours tell each other through a request's extensions.

use std::time::Duration;

use cb_middleware::{BreakerMiddleware, Builder, Reqwest};
use http::{Extensions, Method};
use reqwest::{Request, Response};
use reqwest_middleware::{ClientBuilder, Error, Middleware, Next};

use crate::support::{AT_ONCE, Count, NEVER, SECOND, breaker, plain_reqwest};
use crate::ways::{Mock, request};

/// The numbers of the attempts that have written here, and a count of the copies made.
#[derive(Default)]
struct Trail(Vec<usize>, Count);

impl Clone for Trail {
    fn clone(&self) -> Self {
        self.1.add();
        Self(self.0.clone(), self.1.clone())
    }
}

struct Signs(Count);

#[async_trait::async_trait]
impl Middleware for Signs {
    async fn handle(
        &self,
        request: Request,
        extensions: &mut Extensions,
        next: Next<'_>,
    ) -> Result<Response, Error> {
        self.0.add();
        extensions.get_mut::<Trail>().unwrap().0.push(self.0.get());
        next.run(request, extensions).await
    }
}

fn builder() -> Builder<Reqwest, Request, Response, Error> {
    BreakerMiddleware::builder(breaker(9))
}

/// The trail that a caller who waits for a minute finds, and how often it was copied.
async fn trail(
    builder: Builder<Reqwest, Request, Response, Error>,
    method: Method,
    script: &[(u16, Duration)],
) -> (Vec<usize>, usize) {
    let client = ClientBuilder::new(plain_reqwest()).with(builder.build().unwrap());
    let client = client.with(Signs(Count::default())).with(Mock::scripted(script)).build();
    let mut extensions = Extensions::new();
    extensions.insert(Trail::default());

    let call = client.execute_with_extensions(request(method, &[]), &mut extensions);
    drop(tokio::time::timeout(60 * SECOND, call).await);

    let Trail(attempts, copies) = extensions.remove().unwrap();
    (attempts, copies.get())
}

#[tokio::test(start_paused = true)]
async fn attempts_in_turn_share_them_with_no_copy_however_they_end() {
    let (failure, hang, success) = ((503, AT_ONCE), (200, NEVER), (200, AT_ONCE));
    let retrying = builder().timeout(SECOND).retries(2);

    assert_eq!(trail(builder(), Method::GET, &[success]).await, (vec![1], 0));
    assert_eq!(trail(builder(), Method::GET, &[hang]).await, (vec![1], 0));
    assert_eq!(trail(builder().timeout(SECOND), Method::GET, &[hang]).await, (vec![1], 0));
    assert_eq!(trail(retrying, Method::GET, &[hang, failure, success]).await, (vec![1, 2, 3], 0));
}

#[tokio::test(start_paused = true)]
async fn caller_gets_those_of_the_attempt_that_won_the_race() {
    let hedging = || builder().hedge(SECOND);
    let (first_wins, hedge_wins) =
        ([(200, 2 * SECOND), (200, NEVER)], [(200, NEVER), (200, SECOND)]);

    assert_eq!(trail(hedging(), Method::GET, &first_wins).await, (vec![1], 1));
    assert_eq!(trail(hedging(), Method::GET, &hedge_wins).await, (vec![2], 1));
    assert_eq!(trail(hedging(), Method::POST, &first_wins).await, (vec![1], 0));
}

#[tokio::test]
async fn rejection_leaves_them_as_they_were() {
    let backend = breaker(1);
    backend.set_mode(cb_core::Mode::ForcedOpen);

    let rejecting = BreakerMiddleware::builder(backend);

    assert_eq!(trail(rejecting, Method::GET, &[(200, AT_ONCE)]).await, (vec![], 0));
}
