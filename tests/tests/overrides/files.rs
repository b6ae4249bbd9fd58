use cb_core::testing::sandbox;
use cb_core::{ConfigError, Overrides, Setting, Settings, Value, Window, registry};
use cb_tests::{millis, secs};

use crate::{apply, refusal, register, settings};

const CLEAN: &str =
    "[breakers.db]\nthreshold = 7\nfailure_rate = \"12.5%\"\ncooldown = \"1m 30s\"\n";

fn is_clean(settings: &Settings) -> bool {
    (settings.threshold, settings.failure_rate, settings.cooldown)
        == (Some(7), Some(12.5), secs(90))
}

#[test]
fn files_as_people_save_them_read_like_clean_ones() {
    let _sandbox = sandbox();
    register("db");
    for text in [
        CLEAN.to_owned(),
        CLEAN.replace('\n', "\r\n"),
        format!("\u{feff}{CLEAN}"),
        format!("# tuned\n\n{}", CLEAN.replace('\n', "\t# why\n  ")),
        CLEAN.replace('7', "\"7\""),
        CLEAN.replace('7', "7.0"),
        CLEAN.replace('7', "+7"),
        CLEAN.replace('7', "0b111"),
        CLEAN.replace('%', " % ").replace("1m 30s", "90 seconds"),
        "breakers = { db = { threshold = 7, failure_rate = '12.5%', cooldown = '1.5m' } }".into(),
    ] {
        apply("").unwrap();
        apply(&text).unwrap();
        assert!(is_clean(&settings("db")), "{text}");
    }
}

#[test]
fn every_setting_reads_what_it_prints() {
    let _sandbox = sandbox();
    register("db");
    let defaults = Settings::default();
    for &setting in Setting::ALL {
        let value = match (setting, defaults.get(setting)) {
            (Setting::FailureRate | Setting::RetryBudget, _) => Value::Percent(0.5),
            (Setting::RateLimit, _) => Value::Rate(17, millis(1500)),
            (Setting::Shadow, _) => Value::Flag(true),
            (Setting::Hedge, _) => Value::Auto,
            (
                Setting::Threshold
                | Setting::FirstProbes
                | Setting::MaxConcurrent
                | Setting::Retries,
                _,
            )
            | (_, Some(Value::Count(_))) => Value::Count(17),
            _ => Value::Time(millis(61_250)),
        };
        let needed = [
            ("CB_DB_FAILURE_RATE", "9%"),
            ("CB_DB_MAX_CONCURRENT", "9"),
            ("CB_DB_PROBES", "20"),
            ("CB_DB_RAMP_UP", "9s"),
        ];
        let file =
            Overrides::from_toml(format!("breakers.db.{} = '{value}'", setting.name())).unwrap();
        registry().apply(Overrides::from_vars("CB_", needed).unwrap().merge(file)).unwrap();
        let described = registry().describe("db").unwrap().settings;
        assert_eq!(described.iter().find(|it| it.setting == setting).unwrap().value, value);
        assert_eq!(settings("db").get(setting), setting.is_shared().then_some(value));
    }
}

#[test]
fn first_probes_must_fit_probes_unless_it_is_off() {
    let _sandbox = sandbox();
    cb_core::Breaker::builder("db").probes(9).first_probes(3).register().unwrap();
    let error = apply("breakers.db.probes = 2").unwrap_err().to_string();
    assert!(error.contains("`first_probes` is above `probes`"), "{error}");
    apply("breakers.db = { probes = 2, first_probes = 'off' }").unwrap();
    assert_eq!(settings("db").first_probes, None);
}

#[test]
fn probation_needs_ramp_up_unless_it_is_off() {
    let _sandbox = sandbox();
    register("db");
    let error = apply("breakers.db.probation = '6s'").unwrap_err().to_string();
    assert!(error.contains("`probation` needs `ramp_up`"), "{error}");
    apply("breakers.db.probation = 'off'").unwrap();
    assert_eq!(settings("db").probation, None);
}

#[test]
fn window_is_calls_without_a_unit_and_time_with_one() {
    let _sandbox = sandbox();
    register("db");
    for (text, window) in [("'60'", Window::Calls(60)), ("'60s'", Window::Time(secs(60)))] {
        apply(&format!("[breakers.db]\nfailure_rate = '50%'\nwindow = {text}")).unwrap();
        assert_eq!(settings("db").window, window);
    }
}

#[test]
fn bad_value_names_its_line_and_the_fix() {
    for (option, value, fix) in [
        ("cooldown", "30", "`30` needs a unit: write \"30s\" or \"30ms\""),
        ("cooldown", "'soon'", "`soon` is not a duration"),
        ("cooldown", "'5M'", "`5M` is in months: write `m` for minutes"),
        ("cooldown", "'0s'", "this duration cannot be zero"),
        ("cooldown", "'18446744073709551615s 1000000000ns'", "is not a duration"),
        ("cooldown", "'off'", "it cannot be turned off"),
        ("cooldown", "''", "the value is empty"),
        ("failure_rate", "0.25", "write \"25%\" or \"0.25%\""),
        ("failure_rate", "'101%'", "at most 100%"),
        ("failure_rate", "'NaN%'", "is not a percentage"),
        ("failure_rate", "false", "write \"off\""),
        ("threshold", "0", "this count cannot be zero"),
        ("threshold", "-1", "`-1` is not a whole number"),
        ("threshold", "2.5", "`2.5` is not a whole number"),
        ("threshold", "4294967296", "is not a whole number up to 4294967295"),
        ("window", "1_000_001", "at most 1,000,000 calls"),
    ] {
        let error = refusal(&format!("\u{feff}# é\r\n[breakers.db]\r\n{option} = {value}"));
        let start = format!("line 3: breaker `db`, option `{option}`: ");
        assert!(error.starts_with(&start) && error.contains(fix), "{error}");
    }
}

#[test]
fn misplaced_or_misspelt_key_names_its_line_and_the_fix() {
    let _sandbox = sandbox();
    register("payments");
    for (text, start) in [
        ("\n[breakers.paymnets]", "line 2: unknown breaker `paymnets`: the nearest is `payments`"),
        (
            "[breakers.x]\nzooldown = 1\na = 1",
            "line 2: unknown option `zooldown`: the nearest is `cooldown`",
        ),
        ("[breaker.payments]", "line 1: unknown key `breaker`: the nearest is `breakers`"),
        ("[breakers]\ncooldown = '1s'", "line 2: `cooldown` is not a table"),
        ("[[breakers]]", "line 1: `breakers` is not a table"),
        (
            "[breakers.api.example]",
            "line 1: `example` is a table: a name with a dot goes in quotes",
        ),
        ("[breakers.x]\nprobes = [1]", "line 2: `probes` takes a number or a string"),
        ("[breakers.x]\ncooldown = 30s\n", "line 2: `cooldown = 30s` is not TOML: "),
        ("[breakers.x]\nprobes = 1\nprobes = 2", "line 3: `probes = 2` is not TOML: duplicate key"),
        ("[breakers.x]\nprobes = “1”", "line 2: `probes = “1”` is not TOML: "),
        ("[breakers.x]\nprobes = \"1", "line 2: `probes = \"1` is not TOML: "),
    ] {
        let error = refusal(text);
        assert!(error.starts_with(start), "{error}");
    }
}

#[test]
fn text_over_a_mebibyte_is_refused_unread() {
    assert!(Overrides::from_toml("#".repeat(1 << 20)).is_ok());
    assert_eq!(Overrides::from_toml("[".repeat((1 << 20) + 1)).unwrap_err(), ConfigError::TooLarge);
}

#[test]
fn huge_or_deep_text_gets_a_short_error() {
    let _sandbox = sandbox();
    register("db");
    let long = "x".repeat(200_000);
    for text in [
        format!("[breakers.{long}]"),
        format!("breakers.db.cooldown = '{long}'"),
        format!("a = {}", "[".repeat(200_000)),
        format!("{}a = 1", "a.".repeat(100_000)),
    ] {
        assert!(refusal(&text).len() < 500);
    }
}

#[test]
fn serde_source_reads_like_toml_even_inside_other_configuration() {
    #[derive(serde::Deserialize)]
    struct Config {
        port: u16,
        #[serde(flatten)]
        overrides: Overrides,
    }
    let _sandbox = sandbox();
    register("db");
    let json = r#"{"port": 80, "breakers": {"db": {"threshold": 7, "failure_rate": "12.5%", "cooldown": "90s"}}}"#;
    let config: Config = serde_json::from_str(json).unwrap();
    registry().apply(config.overrides).unwrap();
    assert!(config.port == 80 && is_clean(&settings("db")));
}

#[test]
fn serde_mistake_names_its_field() {
    for (json, start) in [
        (r#"{"breakers": {"db": {"probe": 1}}}"#, "field `breakers.db.probe`: unknown option"),
        (r#"{"breakers": {"db": {"probes": 1, "probes": 2}}}"#, "field `breakers.db.probes`: "),
        (r#"{"breakers": {"db": {}, "db": {}}}"#, "field `breakers.db`: it is given twice"),
        (r#"{"breakers": {"db": {"probes": null}}}"#, "field `breakers.db.probes`: expected a"),
        (r#"{"db": {"probes": 1}}"#, "unknown field `db`, expected `breakers`"),
    ] {
        let error = serde_json::from_str::<Overrides>(json).unwrap_err().to_string();
        assert!(error.starts_with(start), "{error}");
    }
}
