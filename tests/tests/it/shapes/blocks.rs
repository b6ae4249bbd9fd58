//! The attribute on an `impl` block.

use async_trait::async_trait;
use cb_core::testing::sandbox;
use cb_core::{Mode, State, circuit_breaker, registry};
use cb_tests::{Answer, Error, Script, breaker, kind, letter, now, paused, secs, send, snapshot};
use futures::{Stream, StreamExt, stream};

type ApiResult<T> = Result<T, Error>;

struct Client {
    host: &'static str,
}

fn is_outage(error: &Error) -> bool {
    *error != Error::Declined
}

struct NotClone;

#[circuit_breaker(
    name = "blocks.client", threshold = 5, key = self.host, timeout = "2s", idle_timeout = "1s", retries = 2,
    backoff = "0s", is_failure = is_outage
)]
impl Client {
    pub fn new(host: &'static str) -> Result<Self, Error> {
        (!host.is_empty()).then_some(Self { host }).ok_or(Error::Declined)
    }

    pub fn host(&self) -> &str {
        self.host
    }

    pub async fn user(&self, script: &Script) -> ApiResult<usize> {
        self.request(script).await
    }

    pub(crate) fn later<'a>(&'a self, script: &'a Script) -> impl Future<Output = Answer> + 'a {
        assert_ne!(self.host, "");
        async move { self.request(script).await }
    }

    #[circuit_breaker(retries = 0, timeout = "10s")]
    pub async fn merge(&self, script: &Script, _pull: NotClone) -> ApiResult<usize> {
        self.request(script).await
    }

    pub async fn events(&self) -> ApiResult<impl Stream<Item = ApiResult<usize>> + use<>> {
        Ok(stream::pending())
    }

    #[circuit_breaker(skip)]
    pub fn parse(&self, script: &Script) -> ApiResult<usize> {
        script.answer().map(|number| number + self.host.len() - 2)
    }

    #[circuit_breaker(timeout = "off")]
    fn brought_in(&self, script: &Script) -> Answer {
        script.answer()
    }

    async fn request(&self, script: &Script) -> ApiResult<usize> {
        script.answer_async().await
    }
}

#[test]
fn each_covered_method_gets_the_blocks_options() {
    paused(async {
        let client = Client::new("eu").unwrap();
        assert_eq!(send(client.user(&Script::new("FHS"))).await, Ok(3));
        assert_eq!(client.later(&Script::new("FS")).await, Ok(2));
        assert_eq!(client.brought_in(&Script::new("FS")), Ok(2));
        for _ in 0..9 {
            assert_eq!(client.user(&Script::new("DS")).await, Err(Error::Declined));
        }
        let events: String =
            client.events().await.unwrap().map(|item| letter(&item)).collect().await;
        let seen = breaker("blocks.client").keyed("eu").snapshot();
        assert_eq!(
            (events.as_str(), seen.state, seen.successes, seen.failures),
            ("t", State::Closed, 12, 5)
        );
    });
}

#[test]
fn a_methods_own_options_change_and_the_rest_hold() {
    paused(async {
        let (client, script) = (Client::new("eu").unwrap(), Script::new("H"));
        let started = tokio::time::Instant::now();
        assert_eq!(letter(&client.merge(&script, NotClone).await), 't');
        assert_eq!((script.calls(), started.elapsed()), (1, secs(10)));
        client.merge(&Script::new("D"), NotClone).await.unwrap_err();
        assert_eq!(cb_tests::totals(&breaker("blocks.client").keyed("eu")), [1, 1, 0, 0, 0]);
    });
}

#[test]
fn constructors_accessors_and_private_and_skipped_methods_are_left_alone() {
    let _sandbox = sandbox();
    breaker("blocks.client").set_mode(Mode::ForcedOpen);
    let (client, script) = (Client::new("eu").unwrap(), Script::new("S"));
    assert_eq!(
        (client.host(), client.parse(&script), now(client.request(&script))),
        ("eu", Ok(1), Ok(2))
    );
    assert_eq!(snapshot("blocks.client").calls, 0);
    assert_eq!(registry().describe("blocks.client").unwrap().functions.len(), 5);
}

#[async_trait]
trait Store {
    async fn load(&self, script: &Script) -> Answer;
    async fn save(&mut self, script: &Script) -> Answer;
    fn size(&self) -> usize;
}

macro_rules! store {
    ($name:ident, $(#[$attribute:meta])*) => {
        struct $name(usize);

        $(#[$attribute])*
        impl Store for $name {
            async fn load(&self, script: &Script) -> Answer {
                script.answer_async().await
            }

            #[circuit_breaker(retries = 2)]
            async fn save(&mut self, script: &Script) -> Answer {
                self.0 += 1;
                script.answer_async().await
            }

            fn size(&self) -> usize {
                self.0
            }
        }
    };
}

store!(Above, #[circuit_breaker(retries = 1, backoff = "0s")] #[async_trait]);
store!(Below, #[async_trait] #[circuit_breaker(retries = 1, backoff = "0s")]);

#[test]
fn it_works_above_and_below_async_trait_and_is_named_after_the_type() {
    let _sandbox = sandbox();
    let stores: [(&str, &mut dyn Store); 2] = [("Above", &mut Above(0)), ("Below", &mut Below(0))];
    for (name, store) in stores {
        assert_eq!(now(store.load(&Script::new("FS"))), Ok(2));
        assert_eq!((now(store.save(&Script::new("FFS"))), store.size()), (Ok(3), 3));
        assert_eq!(snapshot(&format!("it::shapes::blocks::{name}")).calls, 5);
    }
}

#[test]
fn all_instantiations_of_a_generic_type_share_one_breaker() {
    struct Cache<'a, T>(&'a T);

    #[circuit_breaker(threshold = 1)]
    impl<T: Clone> Cache<'_, T> {
        pub fn get(&self, script: &Script) -> Result<T, Error> {
            script.answer().map(|_| self.0.clone())
        }
    }

    let _sandbox = sandbox();
    Cache(&1).get(&Script::new("F")).unwrap_err();
    assert!(kind(&Cache(&"text").get(&Script::new("S"))).is_some());
    assert_eq!(snapshot("it::shapes::blocks::Cache").rejected, 1);
}

#[test]
fn a_block_can_take_a_policy() {
    struct Configured(cb_core::Policy<Error>);

    #[circuit_breaker(policy = self.0)]
    impl Configured {
        pub async fn read(&self, script: &Script) -> Result<usize, Error> {
            script.answer_async().await
        }
    }

    let builder =
        cb_core::Policy::builder(cb_core::Breaker::builder("configured").build().unwrap());
    let client = Configured(builder.retries(1).backoff(secs(0)).build().unwrap());
    assert_eq!(now(client.read(&Script::new("FS"))), Ok(2));
}
