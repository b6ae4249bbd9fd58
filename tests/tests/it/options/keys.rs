use cb_core::testing::sandbox;
use cb_core::{Breaker, ErrorKind, Mode, Policy, RetryCounts, State, circuit_breaker, registry};
use cb_tests::{
    Answer, Heard, Script, breaker, kind, letter, logged, now, paused, play, secs, totals,
};
use tokio::time::advance;

fn keys(breaker: &Breaker) -> Vec<String> {
    breaker.keyed_breakers().map(|keyed| keyed.key().unwrap().to_owned()).collect()
}

#[test]
fn each_key_has_its_own_circuit_through_every_way_in() {
    #[circuit_breaker(name = "keys.own", key = host, threshold = 3)]
    fn by_str(host: &str, script: &Script) -> Answer {
        script.answer()
    }

    #[circuit_breaker(name = "keys.own", key = shard + 1)]
    async fn by_display(shard: u8, script: &Script) -> Answer {
        script.answer_async().await
    }

    let _sandbox = sandbox();
    let (down, up) = (Script::new("F"), Script::new("S"));
    let policy = Policy::builder(breaker("keys.own")).build().unwrap();
    by_str("7", &down).unwrap_err();
    now(by_display(6, &down)).unwrap_err();
    policy.keyed("7").call(|| down.answer()).unwrap_err();
    assert_eq!([by_str("7", &up), by_str("8", &up)].each_ref().map(letter), ['o', 'S']);
    assert!(now(policy.keyed("7").call_async(|| up.answer_async())).unwrap_err().is_rejection());
    assert_eq!(registry().get_keyed("keys.own", "7").unwrap().state(), State::Open);
    assert!(registry().get_keyed("keys.own", "9").is_none());
    assert_eq!(totals(&breaker("keys.own")), [1, 3, 0, 0, 2]);
}

#[test]
fn each_key_has_its_own_bulkhead() {
    let api = Breaker::builder("api").max_concurrent(1).build().unwrap();
    let places = ["a", "b", "a"].map(|key| api.keyed(key).try_acquire().map_err(Into::into));
    assert_eq!(places.each_ref().map(kind), [None, None, Some(ErrorKind::Saturated)]);
}

#[test]
fn a_names_mode_and_reset_cover_every_key() {
    let api = Breaker::builder("api").threshold(1).max_keys(2).build().unwrap();
    play(&api.keyed("old"), "S");
    api.set_mode(Mode::ForcedOpen);
    for key in ["old", "new", "beyond the cap"] {
        assert!(api.keyed(key).try_acquire().is_err(), "{key}");
    }
    api.reset();
    play(&api.keyed("old"), "F");
    api.reset();
    for key in ["old", "new", "beyond the cap"] {
        play(&api.keyed(key), "S");
    }
}

#[test]
fn spotless_keys_go_first_then_those_idle_for_their_cooldown() {
    paused(async {
        let api = Breaker::builder("api").max_keys(3).build().unwrap();
        play(&api.keyed("stale"), "F");
        advance(secs(31)).await;
        play(&api.keyed("failing"), "F");
        play(&api.keyed("spotless"), "S");
        play(&api.keyed("x"), "F");
        assert_eq!(keys(&api), ["failing", "stale", "x"]);
        play(&api.keyed("y"), "F");
        assert_eq!(keys(&api), ["failing", "x", "y"]);
        assert_eq!(totals(&api), [1, 4, 0, 0, 0]);
    });
}

#[test]
fn when_no_key_can_go_new_ones_pass_unprotected_counted_and_logged_once() {
    let api = Breaker::builder("api").threshold(1).max_concurrent(1).max_keys(4).build().unwrap();
    play(&api.keyed("open"), "F");
    api.keyed("forced").set_mode(Mode::ForcedClosed);
    let (_busy, _held) = (api.keyed("busy").try_acquire().unwrap(), api.keyed("held"));
    let log = logged(|| {
        let _crowding = api.keyed("x").try_acquire().unwrap();
        play(&api.keyed("y"), "FFFFFFFF");
        play(&api.keyed("z"), "S");
    });
    assert_eq!(keys(&api), ["busy", "forced", "held", "open"]);
    assert_eq!(api.snapshot().unprotected, 10);
    assert!(matches!(&log[..], [line] if line.contains("max_keys")), "{log:?}");
}

#[test]
fn a_million_keys_stay_within_the_cap_and_a_kibibyte_each() {
    let api = Breaker::builder("api").threshold(1).cooldown(secs(3600)).build().unwrap();
    play(&api.keyed("open"), "F");
    let memory = allocation_counter::measure(|| {
        for number in 1..=1_000_000_u64 {
            api.keyed(&number.to_string()).call(|| Ok::<_, ()>(())).unwrap();
            if number % 100_000 == 0 {
                let seen = api.snapshot();
                assert_eq!((seen.successes, seen.keys, seen.unprotected), (number, 10_000, 0));
            }
        }
    });
    assert!(memory.bytes_max < 10_000 * 1024, "{} bytes a key", memory.bytes_max / 10_000);
    assert_eq!(api.get_keyed("open").unwrap().state(), State::Open);
}

#[test]
fn long_keys_are_shortened_and_stay_apart() {
    let api = Breaker::builder("api").threshold(1).build().unwrap();
    let [first, second] = ["1", "2"].map(|end| "é".repeat(500) + end);
    play(&api.keyed(&first), "F");
    play(&api.keyed(&second), "S");
    assert_eq!(api.get_keyed(&first).unwrap().state(), State::Open);
    assert!(keys(&api).iter().all(|key| key.len() <= 200));
}

#[test]
fn listeners_hear_every_transition_of_an_evicted_key() {
    paused(async {
        let api = Breaker::builder("api").threshold(1).max_keys(1).build().unwrap();
        let heard = Heard::from(&api);
        play(&api.keyed("old"), "F");
        advance(secs(61)).await;
        play(&api.keyed("new"), "S");
        assert_eq!(keys(&api), ["new"]);
        assert_eq!(api.snapshot().transitions.total(), heard.lines().len() as u64);
    });
}

#[test]
fn keys_that_were_held_for_a_moment_can_be_evicted_as_soon_as_they_are_let_go() {
    let _sandbox = sandbox();
    let named = Breaker::builder("held").max_keys(1000).build().unwrap();
    let held: Vec<_> = (0..1000).map(|key| named.keyed(&key.to_string())).collect();
    assert_eq!(named.keyed("no room").key(), None);
    drop(held);
    for key in 1000..1100 {
        assert!(named.keyed(&key.to_string()).key().is_some());
    }
}

#[test]
fn listing_keys_holds_none_of_them() {
    let _sandbox = sandbox();
    let named = Breaker::builder("listed").max_keys(1).build().unwrap();
    drop(named.keyed("old"));
    let listing = named.keyed_breakers();
    assert_eq!(named.keyed("new").key(), Some("new"));
    assert_eq!(listing.count(), 0);
}

#[test]
fn a_failure_that_is_only_in_the_window_still_keeps_a_key() {
    let _sandbox = sandbox();
    let named = Breaker::builder("windowed").failure_rate(50.0).max_keys(1).build().unwrap();
    play(&named.keyed("failed once"), "FS");
    assert_eq!(named.keyed("new").key(), None);
}

#[tokio::test(start_paused = true)]
async fn a_failure_withheld_during_a_backoff_is_a_use_of_its_key_when_it_counts() {
    let _sandbox = sandbox();
    let named = Breaker::builder("withheld").cooldown(secs(30)).max_keys(1).build().unwrap();
    let policy = Policy::builder(named.clone()).retries(1).backoff(secs(200));
    let policy = policy.retry_counts(RetryCounts::Calls).build().unwrap();
    let keyed = policy.keyed("failing");
    let call = keyed.call_async(|| async { Err::<(), _>(()) });
    tokio::time::timeout(secs(50), call).await.unwrap_err();
    drop(keyed);

    advance(secs(29)).await;
    assert_eq!(named.keyed("new").key(), None);
    advance(secs(2)).await;
    assert_eq!(named.keyed("new").key(), Some("new"));
}
