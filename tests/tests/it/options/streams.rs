//! A call that answers with a stream is judged when that ends.

use std::pin::Pin;

use cb_core::testing::sandbox;
use cb_core::{Breaker, CallError, Mode, Outcome, Policy, State, circuit_breaker};
use cb_tests::{
    Answer, Error, Script, breaker, letter, millis, now, paused, play, secs, send, totals,
};
use futures::stream::{self, BoxStream, Stream, StreamExt, TryStreamExt};
use tokio::time::{Instant, advance, sleep, timeout};

type Items = BoxStream<'static, Answer>;

/// An item for each of a [`Script`]'s letters.
fn items(letters: &'static str) -> Items {
    stream::iter(letters.chars())
        .then(|letter| async move { Script::new(&letter.to_string()).answer_async().await })
        .boxed()
}

fn is_outage(error: &Error) -> bool {
    *error != Error::Declined
}

#[circuit_breaker(name = "streams", threshold = 2, cooldown = "30s", max_concurrent = 1, idle_timeout = "5s", is_failure = is_outage)]
async fn opaque(
    letters: &'static str,
) -> Result<impl Stream<Item = Result<usize, Error>> + Send, Error> {
    Ok(items(letters))
}

#[circuit_breaker(name = "streams", idle_timeout = "5s", timeout = "1s", retries = 1, is_failure = |error| *error != Error::Declined)]
async fn boxed(letters: &'static str) -> Result<BoxStream<'static, Result<usize, Error>>, Error> {
    Ok(items(letters))
}

fn by_outcome<T>(result: &Result<T, Error>) -> Outcome {
    if result.as_ref().is_err_and(is_outage) { Outcome::Failure } else { Outcome::Success }
}

#[circuit_breaker(name = "streams", idle_timeout = "5s", classify = by_outcome)]
#[expect(clippy::type_complexity, reason = "the attribute reads the type as it is written")]
fn pinned(
    letters: &'static str,
) -> Result<Pin<Box<dyn Stream<Item = Result<usize, Error>> + Send>>, Error> {
    Ok(items(letters))
}

#[circuit_breaker(policy = policy)]
async fn by_policy(
    policy: &Policy<Error>,
    letters: &'static str,
) -> Result<BoxStream<'static, Result<usize, Error>>, Error> {
    Ok(items(letters))
}

/// Runs `check` for each way to open a stream, in a sandbox of its own.
fn each_way(check: impl Copy + AsyncFn(&dyn Fn(&'static str) -> Items, Breaker)) {
    fn policy() -> Policy<Error> {
        Policy::builder(breaker("streams"))
            .idle_timeout(secs(5))
            .is_failure(is_outage)
            .build()
            .unwrap()
    }

    let ways: [fn(&'static str) -> Items; 5] = [
        |letters| now(send(opaque(letters))).unwrap().boxed(),
        |letters| now(send(boxed(letters))).unwrap(),
        |letters| pinned(letters).unwrap(),
        |letters| now(send(by_policy(&policy(), letters))).unwrap(),
        |letters| {
            now(policy().call_stream(async || Ok(items(letters))))
                .unwrap()
                .map_err(Error::from)
                .boxed()
        },
    ];
    for (number, open) in ways.into_iter().enumerate() {
        println!("through way {number}");
        paused(async { check(&open, breaker("streams")).await });
    }
}

async fn read(items: Items) -> String {
    items.map(|item| letter(&item)).collect().await
}

#[test]
fn its_end_is_a_success_and_an_error_is_what_the_classifier_says_once() {
    each_way(async |open, breaker| {
        let mut unfinished = open("SS");
        unfinished.next().await;
        assert_eq!(totals(&breaker), [0; 5]);
        assert_eq!([read(unfinished).await, read(open("SD")).await], ["S", "SD"]);
        assert_eq!(read(open("SFFS")).await, "SFFS");
        assert_eq!(totals(&breaker), [2, 1, 0, 0, 0]);
        read(open("SSF")).await;
        assert_eq!(breaker.state(), State::Open);
    });
}

#[test]
fn a_wait_past_idle_timeout_is_a_failure_that_ends_it() {
    each_way(async |open, breaker| {
        let started = Instant::now();
        assert_eq!(read(open("SHS")).await, "St");
        assert_eq!((started.elapsed(), totals(&breaker)), (secs(5), [0, 1, 0, 0, 0]));
    });
}

#[test]
fn the_consumers_time_does_not_count() {
    #[circuit_breaker(idle_timeout = "5s")]
    fn steady() -> Result<impl Stream<Item = Result<u8, Error>>, Error> {
        Ok(stream::iter(0..3).then(async |item| {
            sleep(secs(4)).await;
            Ok(item)
        }))
    }

    let items: Vec<_> = paused(async {
        steady().unwrap().then(async |item| (sleep(secs(60)).await, item).1).collect().await
    });
    assert_eq!(items, [Ok(0), Ok(1), Ok(2)]);
}

#[test]
fn a_reader_who_leaves_is_a_success_if_it_was_flowing_and_otherwise_as_any_dropped_call() {
    each_way(async |open, breaker| {
        for _ in 0..5 {
            let mut flowing = open("SH");
            flowing.next().await;
            timeout(secs(2), flowing.next()).await.unwrap_err();
        }
        drop(open("H"));
        assert_eq!(totals(&breaker), [5, 0, 0, 1, 0]);
    });
    paused(async {
        let breaker = Breaker::builder("stalled").threshold(9).build().unwrap();
        for letters in ["H", "SH"] {
            let stalled =
                breaker.call_stream(async { Ok::<_, Error>(items(letters)) }).await.unwrap();
            timeout(secs(60), stalled.count()).await.unwrap_err();
        }
        assert_eq!(totals(&breaker), [0, 2, 0, 0, 0]);
    });
}

#[test]
fn it_holds_no_place_and_no_probe_slot_and_its_first_item_decides_a_probe() {
    each_way(async |open, breaker| {
        play(&breaker, "FF");
        advance(secs(30)).await;
        let (_silent, mut long) = (open("H"), open("SH"));
        assert_eq!((breaker.state(), breaker.snapshot().in_flight), (State::HalfOpen, 0));
        long.next().await;
        assert_eq!(breaker.state(), State::Closed);
    });
}

#[test]
fn an_error_of_another_type_is_a_failure() {
    #[circuit_breaker(name = "streams.other", is_failure = |_| false)]
    async fn open() -> Result<impl Stream<Item = std::io::Result<u8>>, Error> {
        Ok(stream::iter([Err(std::io::ErrorKind::BrokenPipe.into())]))
    }

    let _sandbox = sandbox();
    assert_eq!(now(now(open()).unwrap().count()), 1);
    assert_eq!(totals(&breaker("streams.other")), [0, 1, 0, 0, 0]);
}

#[test]
fn a_rule_may_look_at_the_arguments() {
    #[circuit_breaker(name = "streams.rule", is_failure = |error| *error != expected)]
    async fn open(expected: String) -> Result<impl Stream<Item = Result<u8, String>>, String> {
        Ok(stream::iter([Err(expected)]))
    }

    let _sandbox = sandbox();
    assert_eq!(now(now(open("gone".into())).unwrap().count()), 1);
    assert_eq!(totals(&breaker("streams.rule")), [1, 0, 0, 0, 0]);
}

#[test]
fn a_fallbacks_stream_is_not_judged_and_an_error_at_the_start_is_as_usual() {
    #[circuit_breaker(name = "streams.fallback", fallback = spare)]
    async fn open(fails: bool) -> Result<BoxStream<'static, Result<usize, Error>>, Error> {
        if fails { Err(Error::Down) } else { Ok(items("S")) }
    }

    fn spare(fails: bool) -> Result<Items, Error> {
        (!fails).then(|| items("F")).ok_or(Error::Declined)
    }

    let (_sandbox, breaker) = (sandbox(), breaker("streams.fallback"));
    assert_eq!(now(open(true)).err(), Some(Error::Down));
    breaker.set_mode(Mode::ForcedOpen);
    assert_eq!(now(read(now(open(false)).unwrap())), "F");
    assert_eq!(totals(&breaker), [0, 1, 0, 0, 1]);
}

#[test]
fn stream_false_judges_it_when_it_returns() {
    #[circuit_breaker(name = "streams.off", stream = false)]
    async fn open() -> Result<impl Stream<Item = Result<usize, Error>>, Error> {
        Ok(items("F"))
    }

    let _sandbox = sandbox();
    assert_eq!(now(now(open()).unwrap().count()), 1);
    assert_eq!(totals(&breaker("streams.off")), [1, 0, 0, 0, 0]);
}

#[test]
fn items_can_report_a_timeout_as_a_call_error() {
    #[circuit_breaker(idle_timeout = "10ms")]
    async fn open() -> Result<impl Stream<Item = Result<u8, CallError<u8>>> + Unpin, Error> {
        Ok(stream::pending())
    }

    let item = paused(async { open().await.unwrap().next().await });
    assert_eq!(item.unwrap().unwrap_err().kind(), Some(cb_core::ErrorKind::TimedOut));
}

#[test]
fn an_item_allocates_nothing_even_if_it_has_to_be_waited_for() {
    paused(async {
        let breaker = Breaker::builder("items").build().unwrap();
        let policy = Policy::builder(breaker).idle_timeout(millis(10)).build().unwrap();
        let mut is_ready = false;
        let every_other = stream::poll_fn(move |_| {
            is_ready = !is_ready;
            if is_ready { Some(Ok::<_, Error>(())).into() } else { std::task::Poll::Pending }
        });
        let mut open = Some(every_other);
        let mut items =
            policy.call_stream(|| std::future::ready(Ok(open.take().unwrap()))).await.unwrap();
        let mut ready =
            || (0..100).filter(|_| cb_tests::poll(Pin::new(&mut items.next())).is_ready()).count();
        ready();
        assert_eq!(allocation_counter::measure(|| assert_eq!(ready(), 50)).count_total, 0);
    });
}

#[test]
fn a_reader_who_leaves_a_quiet_stream_between_its_usual_items_is_a_success() {
    paused(async {
        let breaker = Breaker::builder("quiet").build().unwrap();
        let events = stream::repeat(()).then(async |()| {
            sleep(secs(15)).await;
            Ok::<_, Error>(())
        });
        let events = breaker.call_stream(async { Ok::<_, Error>(events) }).await.unwrap();
        timeout(secs(44), events.count()).await.unwrap_err();
        assert_eq!(totals(&breaker), [1, 0, 0, 0, 0]);
    });
}
