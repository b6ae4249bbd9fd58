use std::error::Error as StdError;
use std::pin::Pin;
use std::rc::Rc;

use cb_core::testing::sandbox;
use cb_core::{Breaker, Mode, circuit_breaker};
use cb_tests::{Error, Script, breaker, kind, now, send};
use futures::FutureExt;
use futures::future::BoxFuture;
use tokio::task::yield_now;

#[test]
fn the_async_block_that_ends_a_function_is_protected_when_it_runs() {
    #[circuit_breaker(name = "futures.tail", threshold = 1)]
    fn length(text: &str) -> impl Future<Output = Result<usize, Error>> + Send + use<> {
        let owned = text.to_owned();
        async move { if owned.is_empty() { Err(Error::Down) } else { Ok(owned.len()) } }
    }

    let _sandbox = sandbox();
    let made_while_closed = length("abc");
    assert_eq!(now(length("ab")), Ok(2));
    assert_eq!(now(length("")), Err(Error::Down));
    assert!(kind(&now(made_while_closed)).is_some());
}

#[test]
fn boxed_futures_are_protected() {
    #[circuit_breaker(name = "futures.boxed", fallback = |_| Ok(0))]
    fn pinned(n: u8) -> Pin<Box<dyn Future<Output = Result<u8, Error>> + Send>> {
        Box::pin(async move { Ok(n) })
    }

    #[circuit_breaker(name = "futures.boxed", is_failure = |error| error.len() > 1)]
    fn aliased(text: &str) -> BoxFuture<'_, Result<&str, String>> {
        async move { Ok(text.trim()) }.boxed()
    }

    let _sandbox = sandbox();
    assert_eq!((now(pinned(1)), now(aliased(" a"))), (Ok(1), Ok("a")));
    breaker("futures.boxed").set_mode(Mode::ForcedOpen);
    assert_eq!(now(pinned(1)), Ok(0));
    assert!(now(aliased(" a")).is_err());
}

#[test]
fn a_retried_async_block_gets_fresh_copies_of_earlier_locals() {
    #[circuit_breaker(retries = 2, backoff = "0s")]
    fn push(script: &Script, item: u8) -> impl Future<Output = Result<Vec<u8>, Error>> {
        let mut list = vec![item];
        async move {
            list.push(item);
            script.answer().map(|_| list)
        }
    }

    let _sandbox = sandbox();
    assert_eq!(now(push(&Script::new("FFS"), 1)), Ok(vec![1, 1]));
}

#[tokio::test(start_paused = true)]
async fn futures_stay_send_when_their_results_are_not() {
    type Unsendable = Result<Rc<u8>, Box<dyn StdError>>;

    async fn body() -> Unsendable {
        yield_now().await;
        Err("down".into())
    }

    fn sync_fallback() -> Unsendable {
        Ok(Rc::new("1".parse()?))
    }

    async fn async_fallback() -> Unsendable {
        yield_now().await;
        Ok(Rc::new(2))
    }

    #[circuit_breaker]
    async fn plain() -> Unsendable {
        body().await
    }

    #[circuit_breaker(timeout = "1s", deadline = "9s", retries = 2, max_concurrent = 1, key = 1, fallback = async_fallback)]
    async fn chain() -> Unsendable {
        body().await
    }

    #[circuit_breaker(retries = 1, fallback = sync_fallback, fallback_on = "failure")]
    async fn sync_after_failure() -> Unsendable {
        body().await
    }

    #[circuit_breaker(fallback = |cause| { let _ = cause.kind(); async_fallback() }, fallback_on = "failure")]
    async fn async_after_failure() -> Unsendable {
        body().await
    }

    let _sandbox = sandbox();
    assert_eq!(send(plain()).await.unwrap_err().to_string(), "down");
    assert_eq!(send(chain()).await.unwrap_err().to_string(), "down");
    assert_eq!(*send(sync_after_failure()).await.unwrap(), 1);
    assert_eq!(*send(async_after_failure()).await.unwrap(), 2);
    let direct = Breaker::builder("futures.direct").build().unwrap();
    assert!(send(direct.call_async(body())).await.is_err());
}

#[test]
fn a_future_grows_by_at_most_128_bytes_and_holds_no_extra_copy_of_its_arguments() {
    macro_rules! growth {
        ($argument:ty, $local:expr $(, $option:meta)*) => {{
            async fn plain(argument: $argument) -> Result<usize, Error> {
                let local = [0_u8; $local];
                yield_now().await;
                Ok(argument.len() + local.len())
            }

            #[circuit_breaker($($option),*)]
            async fn protected(argument: $argument) -> Result<usize, Error> {
                let local = [0_u8; $local];
                yield_now().await;
                Ok(argument.len() + local.len())
            }

            let growth = size_of_val(&protected([0; _])) - size_of_val(&plain([0; _]));
            assert!(growth <= 128, "it grew by {growth} bytes");
        }};
    }

    growth!([u8; 0], 0);
    growth!([u8; 0], 4096);
    growth!([u8; 8192], 8);
    growth!([u8; 0], 0, fallback = |_| Ok(0));
    growth!([u8; 1024], 4096, fallback = |cause| Ok(cause.name().len()));
    growth!([u8; 1024], 0, fallback = size_of_argument, is_failure = |_| true);
    growth!([u8; 0], 0, fallback = size_of_argument);

    let direct = Breaker::builder("futures.size").build().unwrap();
    let body = std::future::ready(Ok::<_, ()>([0_u8; 4096]));
    assert!(size_of_val(&direct.call_async(body)) <= 4096 + 128);
}

#[test]
fn retries_keep_just_the_one_copy_that_the_next_attempt_needs() {
    macro_rules! function {
        ($name:ident $(, #[$attribute:meta])?) => {
            $(#[$attribute])?
            async fn $name(argument: [u8; 8192]) -> Result<usize, Error> {
                yield_now().await;
                Ok(argument.len())
            }
        };
    }

    function!(plain);
    function!(timed, #[circuit_breaker(timeout = "1s")]);
    function!(retried, #[circuit_breaker(timeout = "1s", retries = 2)]);
    let plain = size_of_val(&plain([0; 8192]));
    assert!(size_of_val(&timed([0; 8192])) <= plain + 640);
    assert!(size_of_val(&retried([0; 8192])) <= plain + 640 + 8192);
}

fn size_of_argument<const N: usize>(argument: [u8; N]) -> Result<usize, Error> {
    argument.first().map(|_| N).ok_or(Error::Down)
}

#[test]
fn the_plain_breaker_runs_on_another_executor() {
    #[circuit_breaker(name = "futures.executor", threshold = 1, max_concurrent = 1)]
    async fn receive(receiver: futures::channel::oneshot::Receiver<u8>) -> Result<u8, Error> {
        receiver.await.map_err(|_| Error::Down)
    }

    let _sandbox = sandbox();
    let (sender, receiver) = futures::channel::oneshot::channel();
    let (answer, sent) = futures::executor::block_on(async {
        futures::join!(receive(receiver), async { sender.send(7) })
    });
    assert_eq!((answer, sent), (Ok(7), Ok(())));
    assert_eq!(breaker("futures.executor").snapshot().successes, 1);
}

#[test]
fn an_async_block_is_found_behind_return_and_a_cast() {
    type Answer = BoxFuture<'static, Result<u8, Error>>;

    #[circuit_breaker(name = "futures.returned")]
    #[expect(clippy::needless_return)]
    fn returned(n: u8) -> Answer {
        return Box::pin(async move { Ok(n) }) as Answer;
    }

    let _sandbox = sandbox();
    assert_eq!(now(returned(1)), Ok(1));
    assert_eq!(breaker("futures.returned").snapshot().successes, 1);
}
