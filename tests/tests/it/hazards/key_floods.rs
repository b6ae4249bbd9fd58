//! Keys that come and go must not cost the others their protection.

use cb_core::testing::sandbox;
use cb_core::{Breaker, ErrorKind, Mode, State};
use cb_tests::{Heard, play, secs};

fn table(keys: u32) -> Breaker {
    Breaker::builder("api").threshold(2).cooldown(secs(30)).max_keys(keys).build().unwrap()
}

#[test]
fn a_key_in_regular_use_keeps_its_breaker_through_any_flood() {
    for stranger_does in ["F", "S"] {
        let (sandbox, api) = (sandbox(), table(100));
        play(&api.keyed("busy"), "SS");
        for minute in 0..30 {
            for stranger in 0..1000 {
                play(&api.keyed(&format!("{minute}.{stranger}")), stranger_does);
            }
            sandbox.advance(secs(60));
            play(&api.keyed("busy"), "S");
        }
        assert_eq!(api.get_keyed("busy").unwrap().snapshot().successes, 32);
        assert_eq!(api.snapshot().keys, 100);
    }
}

#[test]
fn a_key_that_was_busy_long_ago_makes_room() {
    let (sandbox, api) = (sandbox(), table(1));
    play(&api.keyed("old"), &"S".repeat(1000));
    sandbox.advance(secs(601));
    assert_eq!(api.keyed("new").key(), Some("new"));
}

#[test]
fn a_handle_taken_while_the_table_is_full_gets_its_breaker_once_there_is_room() {
    let (sandbox, api) = (sandbox(), table(1));
    play(&api.keyed("stranger"), "F");
    let late = api.keyed("late");
    let heard = Heard::from(&late);
    play(&late, "FFF");
    sandbox.advance(secs(31));
    play(&late, "FF");
    assert_eq!(
        (late.key(), late.state(), api.snapshot().unprotected),
        (Some("late"), State::Open, 3)
    );
    assert_eq!(heard.lines(), ["late closed>open consecutive_failures"]);
}

#[test]
fn a_command_that_takes_no_effect_is_an_error() {
    let (_sandbox, api) = (sandbox(), table(1));
    let (_held, late) = (api.keyed("held"), api.keyed("late"));
    for error in [late.set_mode_confirmed(Mode::ForcedOpen), late.reset_confirmed()] {
        assert!(error.unwrap_err().to_string().contains("`max_keys`"));
    }
    let log = cb_tests::logged(|| late.set_mode(Mode::ForcedOpen));
    assert!(
        matches!(&log[..], [line] if line.starts_with("ERROR") && line.contains("`max_keys`")),
        "{log:?}"
    );
    play(&api.keyed("another"), "S");
}

#[test]
fn a_rejection_names_its_key() {
    let api = table(1);
    play(&api.keyed("eu\n1"), "FF");
    let rejection = api.keyed("eu\n1").try_acquire().unwrap_err();
    assert_eq!((rejection.kind(), rejection.key()), (ErrorKind::Open, Some("eu\n1")));
    assert_eq!(rejection.to_string(), r"breaker `api`, key `eu\n1`: the circuit is open");
}

#[test]
fn a_trip_costs_the_same_however_many_other_breakers_have_listeners() {
    let allocated = |others: u32| {
        let (_sandbox, name) = (sandbox(), |number| format!("name {number}"));
        let register = |name: String| Breaker::builder(name).threshold(1).register().unwrap();
        let api = register("api".to_owned());
        let _listeners: Vec<_> = (0..others)
            .flat_map(|number| [register(name(number)), api.keyed(&name(number))])
            .map(|breaker| breaker.subscribe(|_| panic!("it is another's transition")))
            .collect();
        let own = api.keyed("own");
        let heard = Heard::from(&own);
        let bytes = allocation_counter::measure(|| play(&own, "F")).bytes_total;
        assert_eq!(heard.lines().len(), 1);
        bytes
    };
    // A look at every listener would have to copy their list, to call them with no lock held.
    let (few, many) = (allocated(1), allocated(1000));
    assert!(many <= few + 512, "{many} bytes against {few}");
}
