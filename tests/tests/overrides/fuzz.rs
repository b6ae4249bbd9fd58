//! Whatever a reader is given, it ends in an error that changes nothing, or in a working breaker.

use std::cell::Cell;

use cb_core::testing::sandbox;
use cb_core::{ConfigError, Overrides, Setting, Settings, registry};
use cb_tests::secs;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::{register, settings};

type Options = Vec<(&'static str, String)>;

fn value() -> impl Strategy<Value = String> {
    let number = prop_oneof![
        4 => "[0-9]{1,2}",
        1 => "-?[0-9]{1,22}(\\.[0-9]{0,22})?(e[0-9]{1,3})?",
        1 => select(&["18446744073709551615", "4294967295", "1000000000", "inf", "0"][..]).prop_map(String::from),
    ];
    let unit = select(&["", "", "%", "ns", "ms", "s", "m", "h", "y", "µs"][..]);
    let term = (number, unit).prop_map(|(number, unit)| number + unit);
    prop_oneof![
        6 => term.clone(),
        2 => (term.clone(), term).prop_map(|(first, second)| format!("{first} {second}")),
        2 => select(&["off", "off", "auto", "true", "false"][..]).prop_map(String::from),
        2 => "[0-9]{0,8} ?/ ?([0-9]{1,12})?(ns|ms|s|m|y|M|/)?",
        1 => "(?s).{0,12}",
    ]
}

fn options() -> impl Strategy<Value = Options> {
    prop::collection::vec((select(Setting::ALL).prop_map(Setting::name), value()), 1..3)
}

/// Runs `read` on 2,000 inputs, of which some must be taken and some refused.
fn fuzz<T: std::fmt::Debug>(
    inputs: impl Strategy<Value = T>,
    read: impl Fn(T) -> Result<Overrides, String>,
) {
    let config = Config {
        cases: 2000,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..Config::default()
    };
    let taken = Cell::new(0);
    let check = |input| {
        let sandbox = sandbox();
        let db = register("db");
        let applied = read(input)
            .and_then(|overrides| registry().apply(overrides).map_err(|error| text(&error)));
        if let Err(error) = applied {
            prop_assert!(!error.contains('\n'), "{error}");
            prop_assert_eq!(settings("db"), Settings::default());
            return Ok(());
        }
        taken.set(taken.get() + 1);
        for call in 0..24 {
            let _ = db.call(|| if call < 12 { Err(()) } else { Ok(()) });
            sandbox.advance(secs(7));
        }
        prop_assert_eq!(db.snapshot().calls, 24);
        Ok(())
    };
    TestRunner::new(config).run(&inputs, check).unwrap();
    assert!((50..1950).contains(&taken.get()), "{} inputs were taken", taken.get());
}

fn text(error: &ConfigError) -> String {
    error.to_string()
}

#[test]
fn toml_reader_never_panics() {
    let damage =
        prop::option::of((any::<Index>(), "[\\[\\]{}=.,'\"#\r\n\\\\\u{feff}é0a]{0,3}", 0..4_usize));
    fuzz((options(), damage), |(options, damage)| {
        let lines: Vec<_> =
            options.iter().map(|(option, value)| format!("{option} = '{value}'")).collect();
        let mut toml: Vec<_> = format!("[breakers.db]\n{}", lines.join("\n")).chars().collect();
        if let Some((at, inserted, removed)) = damage {
            let at = at.index(toml.len());
            toml.splice(at..toml.len().min(at + removed), inserted.chars());
        }
        Overrides::from_toml(String::from_iter(toml)).map_err(|error| text(&error))
    });
}

#[test]
fn variable_reader_never_panics() {
    fuzz((options(), prop_oneof![5 => "DB_", 1 => "(?s).{0,6}"]), |(options, stem)| {
        let variables = options
            .iter()
            .map(|(option, value)| (format!("CB_{stem}{}", option.to_uppercase()), value));
        Overrides::from_vars("CB_", variables).map_err(|error| text(&error))
    });
}

#[test]
fn serde_reader_never_panics() {
    fuzz(options(), |options| {
        let typed = |(option, value): (&str, String)| {
            (option.to_owned(), serde_json::from_str(&value).unwrap_or(value.into()))
        };
        let options: serde_json::Map<_, _> = options.into_iter().map(typed).collect();
        serde_json::from_value(serde_json::json!({"breakers": {"db": options}}))
            .map_err(|error| error.to_string())
    });
}
