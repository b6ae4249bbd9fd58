use async_trait::async_trait;
use cb_core::testing::sandbox;
use cb_core::{ErrorKind, Mode, circuit_breaker};
use cb_tests::{Error, Script, breaker, kind, now, send};

#[test]
fn trait_impls_and_default_methods_are_protected() {
    trait Store {
        type Error: From<cb_core::BreakerError>;

        fn get(&self) -> Result<usize, Self::Error>;

        async fn fetch(&self) -> Result<usize, Self::Error>;

        #[circuit_breaker(name = "traits.default")]
        fn twice(&self) -> Result<usize, Self::Error> {
            Ok(self.get()? * 2)
        }

        #[circuit_breaker(name = "traits.default")]
        async fn thrice(&self) -> Result<usize, Self::Error> {
            Ok(self.fetch().await? * 3)
        }
    }

    impl Store for Script {
        type Error = Error;

        #[circuit_breaker(name = "traits.impl")]
        fn get(&self) -> Result<usize, Error> {
            self.answer()
        }

        #[circuit_breaker(name = "traits.impl")]
        async fn fetch(&self) -> Result<usize, Self::Error> {
            self.answer_async().await
        }
    }

    let _sandbox = sandbox();
    let script = Script::new("S");
    assert_eq!((script.twice(), now(script.thrice())), (Ok(2), Ok(6)));
    assert_eq!(
        ["traits.default", "traits.impl"].map(|name| breaker(name).snapshot().successes),
        [2, 2]
    );
}

#[async_trait]
trait Gateway: Send + Sync {
    async fn charge(&self, amount: usize, note: String) -> Result<usize, Error>;

    async fn append(&mut self, mut note: String, _: u8) -> Result<String, Error>;

    #[circuit_breaker(name = "traits.async_default", fallback = |_| Ok(0))]
    async fn free(&self) -> Result<usize, Box<dyn std::error::Error>> {
        Ok(self.charge(0, String::new()).await?)
    }
}

struct Provider {
    script: Script,
    attempts: usize,
}

impl Provider {
    async fn queue(&self, amount: usize, note: String) -> Result<usize, Error> {
        tokio::task::yield_now().await;
        Ok(self.attempts + amount + note.len())
    }
}

#[async_trait]
impl Gateway for Provider {
    #[circuit_breaker(name = "traits.async", threshold = 1, timeout = "1s", fallback = Self::queue)]
    async fn charge(&self, amount: usize, note: String) -> Result<usize, Error> {
        drop(note);
        Ok(self.script.answer_async().await? + amount)
    }

    #[circuit_breaker(name = "traits.async_retried", key = note, retries = 2)]
    #[tracing::instrument(skip(self))]
    async fn append(&mut self, mut note: String, _: u8) -> Result<String, Error> {
        self.attempts += 1;
        note.push('!');
        self.script.answer_async().await.map(|_| note)
    }
}

#[tokio::test(start_paused = true)]
async fn async_trait_methods_are_protected_when_awaited() {
    let _sandbox = sandbox();
    let gateway: Box<dyn Gateway> =
        Box::new(Provider { script: Script::new("SSH"), attempts: 100 });
    assert_eq!(gateway.charge(10, "x".into()).await, Ok(11));
    assert_eq!(send(gateway.free()).await.unwrap(), 2);
    assert_eq!(kind(&gateway.charge(10, "x".into()).await), Some(ErrorKind::TimedOut));
    assert_eq!(gateway.charge(10, "x".into()).await, Ok(111));
    breaker("traits.async_default").set_mode(Mode::ForcedOpen);
    assert_eq!(gateway.free().await.unwrap(), 0);
}

#[tokio::test(start_paused = true)]
async fn async_trait_methods_retry_with_mut_self_and_fresh_arguments() {
    let _sandbox = sandbox();
    let mut provider = Provider { script: Script::new("FFS"), attempts: 0 };
    assert_eq!(provider.append("a".into(), 0).await, Ok("a!".into()));
    assert_eq!(provider.attempts, 3);
}
