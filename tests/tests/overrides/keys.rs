//! Overrides for single keys, and for the mode.

use cb_core::testing::sandbox;
use cb_core::{Breaker, Mode, Origin, Overrides, Policy, State, Value, registry};
use cb_tests::{logged, play, secs};

use crate::{apply, refusal, register};

fn modes<const N: usize>(breakers: [&Breaker; N]) -> [Mode; N] {
    breakers.map(|breaker| breaker.snapshot().mode)
}

#[test]
fn key_has_its_own_lines_over_those_of_its_name_until_they_are_deleted() {
    let _sandbox = sandbox();
    let api = Breaker::builder("api").threshold(9).register().unwrap();
    let (eu, us) = (api.keyed("eu-1"), api.keyed("us"));
    apply(
        r#"[breakers.api]
        probes = 2
        [breakers.api.keys."eu-1"]
        threshold = 1
        [breakers.api.keys.later]
        max_concurrent = 1"#,
    )
    .unwrap();
    for key in [&eu, &us] {
        play(key, "F");
    }
    assert_eq!([eu.state(), us.state()], [State::Open, State::Closed]);
    assert_eq!(eu.snapshot().settings.probes, 2);
    let _held = api.keyed("later").try_acquire().unwrap();
    api.keyed("later").try_acquire().unwrap_err();

    let described = registry().describe("api").unwrap().keys;
    assert_eq!((&*described[0].key, described[0].settings[0].value), ("eu-1", Value::Count(1)));
    apply("").unwrap();
    assert_eq!(eu.snapshot().settings, api.snapshot().settings);
    api.keyed("later").try_acquire().unwrap().cancel();
}

#[tokio::test(start_paused = true)]
async fn key_can_have_its_own_time_limit() {
    let _sandbox = sandbox();
    let api = register("api");
    apply("breakers.api.keys.far.timeout = '5s'").unwrap();
    for (key, is_in_time) in [("far", true), ("near", false)] {
        let policy = Policy::<()>::builder(api.keyed(key)).timeout(secs(1)).build().unwrap();
        let call = policy.call_async(|| async {
            tokio::time::sleep(secs(2)).await;
            Ok(())
        });
        assert_eq!(call.await.is_ok(), is_in_time);
    }
}

#[test]
fn mistake_in_a_keys_table_names_its_line() {
    let _sandbox = sandbox();
    register("api");
    for (toml, error) in [
        (
            "[breakers.api.keys.eu]\nwindow = 5",
            "line 2: breaker `api`, option `window`: `window` needs",
        ),
        (
            "[breakers.api.keys.eu]\nmax_keys = 5",
            "line 2: breaker `api`, option `max_keys`: a key has",
        ),
        ("[breakers.api.keys.example.com]", "line 1: `com` is a table: a name with a dot goes in"),
        ("[breakers.api.keys]\nprobes = 2", "line 2: `probes` is not a table"),
        (
            "[breakers.api]\nmode = 'open'",
            "line 2: breaker `api`, option `mode`: `open` is no mode",
        ),
    ] {
        assert!(refusal(toml).starts_with(error), "{}", refusal(toml));
    }
}

#[test]
fn mode_covers_every_key_but_one_with_its_own_and_ends_with_its_line() {
    let _sandbox = sandbox();
    let api = register("api");
    let eu = api.keyed("eu");
    apply("[breakers.api]\nmode = 'forced_open'\nkeys.us.mode = 'auto'").unwrap();
    let (us, new) = (api.keyed("us"), api.keyed("new"));
    let open = Mode::ForcedOpen;
    assert_eq!(modes([&api, &eu, &new, &us]), [open, open, open, Mode::Auto]);
    eu.try_acquire().unwrap_err();
    let described = registry().describe("api").unwrap().mode.unwrap();
    assert_eq!((described.mode, described.origin), (open, Origin::Line(2)));

    apply("").unwrap();
    assert_eq!(modes([&api, &eu, &new, &us]), [Mode::Auto; 4]);
    play(&eu, "S");
}

#[test]
fn operators_force_outranks_the_overrides_and_outlives_them() {
    let _sandbox = sandbox();
    let api = register("api");
    let eu = api.keyed("eu");
    api.set_mode(Mode::ForcedClosed);
    apply("[breakers.api]\nmode = 'forced_open'\nkeys.us.mode = 'forced_open'").unwrap();
    let us = api.keyed("us");
    assert_eq!(modes([&api, &eu, &us]), [Mode::ForcedClosed; 3]);
    assert!(!api.snapshot().mode_overridden);

    for hand_back in [|it: &Breaker| it.set_mode(Mode::Auto), Breaker::reset] {
        api.set_mode(Mode::ForcedClosed);
        hand_back(&api);
        assert_eq!(modes([&api, &eu, &us]), [Mode::ForcedOpen; 3]);
    }
    let before = api.snapshot();
    api.reset();
    assert!(before.mode_overridden && api.snapshot().transitions == before.transitions);

    eu.set_mode(Mode::ForcedOpen);
    apply("").unwrap();
    assert_eq!(modes([&api, &eu, &us]), [Mode::Auto, Mode::ForcedOpen, Mode::Auto]);
}

#[test]
fn key_with_a_table_gets_its_breaker_when_the_name_is_full() {
    let _sandbox = sandbox();
    let api = Breaker::builder("api").max_keys(1).register().unwrap();
    let _held = api.keyed("eu");
    apply("breakers.api.keys.us.mode = 'forced_open'").unwrap();
    api.keyed("us").try_acquire().unwrap_err();
    play(&api.keyed("stranger"), "S");

    apply("breakers.api.mode = 'forced_open'").unwrap();
    api.keyed("another stranger").try_acquire().unwrap_err();
}

#[test]
fn json_and_variables_give_keys_and_modes_too() {
    let _sandbox = sandbox();
    let api = register("api");
    let json = r#"{"breakers": {"api": {"keys": {"eu": {"mode": "forced_open"}}}}}"#;
    let file: Overrides = serde_json::from_str(json).unwrap();
    let variables = Overrides::from_vars("CB_", [("CB_API_MODE", "forced_closed")]).unwrap();
    registry().apply(file.merge(variables)).unwrap();
    assert_eq!(modes([&api, &api.keyed("eu")]), [Mode::ForcedClosed, Mode::ForcedOpen]);
}

#[test]
fn half_that_changes_hands_is_logged() {
    let _sandbox = sandbox();
    register("api");
    let handovers = |toml: &str| -> Vec<String> {
        let lines = logged(|| apply(toml).unwrap());
        lines.iter().filter_map(|line| Some(line.split_once("circuit now ")?.1.into())).collect()
    };
    assert_eq!(
        handovers("breakers.api.probes = 2"),
        [r#"recovers by the stated options name="api""#]
    );
    assert!(handovers("[breakers.api]\nprobes = 3\nfailure_rate = '50%'").is_empty());
    assert_eq!(handovers(""), [r#"recovers by its own judgement name="api""#]);
    assert_eq!(
        handovers("breakers.api.keys.eu.threshold = 3"),
        [r#"opens by the stated options name="api" key="eu""#]
    );
}

#[test]
fn credentials_select_a_key_and_are_never_shown() {
    const KEY: &str = "https://ann:hunter2@example.com/";
    let _sandbox = sandbox();
    let api = register("api");
    let toml = format!("[breakers.api.keys.'{KEY}']\nthreshold = 1");
    let mut shown = logged(|| apply(&toml).unwrap());
    assert_eq!(api.keyed(KEY).snapshot().settings.threshold, Some(1));
    assert_eq!(api.keyed("https://ann:other@example.com/").snapshot().settings.threshold, None);

    let json = serde_json::json!({"breakers": {"api": {"keys": {KEY: {"threshold": 0}}}}});
    shown.extend([
        format!("{:?} {:?}", Overrides::from_toml(&toml), registry().describe("api")),
        refusal(&format!("[breakers.api.keys.{KEY}]")),
        refusal(&format!("[breakers.api]\n'{KEY}' = 1")),
        serde_json::from_value::<Overrides>(json).unwrap_err().to_string(),
    ]);
    for text in shown {
        assert!(text.contains("@example.com") && !text.contains("hunter2"), "{text}");
    }
}

#[test]
fn refusal_is_remembered_until_overrides_are_taken() {
    let _sandbox = sandbox();
    register("api");
    let refused = || registry().refused_overrides().map(|refused| refused.error);
    let error = registry().reload(|| Overrides::from_toml("\n[breakers")).unwrap_err();
    assert_eq!(refused(), Some(error.to_string()));
    let error = refusal("breakers.ipa.probes = 2");
    assert_eq!(refused(), Some(error));
    apply("").unwrap();
    assert_eq!(refused(), None);
}
