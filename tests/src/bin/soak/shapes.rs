//! The targets that are not plain functions: an `impl` block, a policy and a stream.

use std::pin::pin;
use std::sync::LazyLock;

use cb_core::{Policy, circuit_breaker};
use cb_tests::{Error, breaker, millis};
use futures::{Stream, StreamExt, stream};

use crate::targets::{Answer, Target};

struct Client<'a>(&'a Target);

#[circuit_breaker(name = "block", cooldown = "5ms", timeout = "10ms", retries = 1, backoff = "0s")]
impl Client<'_> {
    #[circuit_breaker(timeout = "off")]
    pub fn get(&self) -> Answer {
        self.0.work()
    }

    pub async fn fetch(&self) -> Answer {
        self.0.work_async().await
    }
}

static POLICY: LazyLock<Policy<Error>> = LazyLock::new(|| {
    let policy = Policy::builder(breaker("policy")).retries(1).backoff(millis(1));
    policy.timeout(millis(10)).hedge(millis(2)).build().unwrap()
});

#[circuit_breaker(name = "policy", cooldown = "5ms", max_concurrent = 3)]
fn beside_the_policy(target: &Target) -> Answer {
    target.work()
}

#[circuit_breaker(policy = POLICY)]
async fn by_policy(target: &Target) -> Answer {
    target.work_async().await
}

#[circuit_breaker(name = "stream")]
fn beside_the_stream(target: &Target) -> Answer {
    target.work()
}

#[circuit_breaker(name = "stream", cooldown = "5ms", max_concurrent = 3, idle_timeout = "5ms")]
async fn open(target: &Target) -> Result<impl Stream<Item = Result<(), Error>> + use<>, Error> {
    target.work_async().await?;
    Ok(stream::iter(0..3).then(async |_| match fastrand::u8(..40) {
        0 => std::future::pending().await,
        1 => Err(Error::Down),
        _ => Ok(()),
    }))
}

/// Reads none, some or all of a stream.
async fn read(target: &Target) -> Answer {
    let mut items = pin!(open(target).await?.take(fastrand::usize(..5)));
    while items.next().await.transpose()?.is_some() {}
    Ok(())
}

pub fn call(target: &Target) -> Answer {
    match target.name {
        "block" => Client(target).get(),
        "policy" => beside_the_policy(target),
        "stream" => beside_the_stream(target),
        other => unreachable!("no function is called {other}"),
    }
}

pub async fn call_async(target: &Target) -> Answer {
    match target.name {
        "block" => Client(target).fetch().await,
        "policy" => by_policy(target).await,
        "stream" => read(target).await,
        other => unreachable!("no function is called {other}"),
    }
}
