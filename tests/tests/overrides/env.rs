use std::process::Command;

use cb_core::testing::sandbox;
use cb_core::{ConfigError, Overrides, Settings, registry};
use cb_tests::secs;

use crate::{register, settings};

fn set(name: &str, value: &str) -> Result<(), String> {
    let overrides = Overrides::from_vars("CB_", [("PATH", "/bin"), (name, value)]).unwrap();
    registry().apply(overrides).map_err(|error| error.to_string())
}

#[test]
fn environment_is_read_only_on_request() {
    const VARIABLE: &str = "CB_PAYMENTS_COOLDOWN";
    // A process cannot safely change its own environment, so this test runs itself in another.
    if std::env::var_os(VARIABLE).is_none() {
        let child = Command::new(std::env::current_exe().unwrap())
            .args(["--exact", "env::environment_is_read_only_on_request"])
            .env(VARIABLE, "10s")
            .output()
            .unwrap();
        let printed = String::from_utf8_lossy(&child.stdout);
        return assert!(printed.contains("1 passed"), "{printed}");
    }
    register("payments");
    assert_eq!(settings("payments"), Settings::default());
    registry().apply(Overrides::from_env().unwrap()).unwrap();
    assert_eq!(settings("payments").cooldown, secs(10));
}

#[test]
fn punctuation_in_a_name_becomes_one_underscore() {
    let _sandbox = sandbox();
    for (name, variable) in [
        ("payments-eu", "CB_PAYMENTS_EU_SUCCESS_THRESHOLD"),
        ("shop::<Db as Store>::get", "CB_SHOP_DB_AS_STORE_GET_SUCCESS_THRESHOLD"),
        ("büro", "CB_BÜRO_SUCCESS_THRESHOLD"),
    ] {
        register(name);
        set(variable, " 7\r").unwrap();
        assert_eq!(settings(name).success_threshold, 7);
    }
}

#[test]
fn variable_with_two_meanings_is_refused_and_others_still_work() {
    let _sandbox = sandbox();
    for name in ["a-b", "a.b", "db", "db-max"] {
        register(name);
    }
    assert_eq!(
        set("CB_A_B_PROBES", "2").unwrap_err(),
        "variable `CB_A_B_PROBES`: it could be `probes` of `a-b` or `probes` of `a.b`: \
         rename one breaker, or set this in a file"
    );
    let error = set("CB_DB_MAX_COOLDOWN", "1h").unwrap_err();
    assert!(error.contains("`cooldown` of `db-max` or `max_cooldown` of `db`"), "{error}");
    set("CB_DB_MAX_PROBES", "2").unwrap();
    assert_eq!((settings("db-max").probes, settings("db").probes), (2, 1));
}

#[test]
fn misspelt_variable_is_told_the_nearest() {
    let _sandbox = sandbox();
    register("payments");
    register("search");
    for variable in ["CB_PAYMENT_COOLDOWN", "CB_PAYMENTS_COOL_DOWN", "cb_payments_cooldwn"] {
        let error = set(variable, "1s").unwrap_err();
        assert!(error.starts_with(&format!("variable `{variable}`: unknown")), "{error}");
        assert!(error.contains("the nearest is `CB_PAYMENTS_COOLDOWN`"), "{error}");
    }
    assert_eq!(
        set("CB_SEARCH_COOLDOWN", "10").unwrap_err(),
        "variable `CB_SEARCH_COOLDOWN`: breaker `search`, option `cooldown`: \
         `10` needs a unit: write \"10s\" or \"10ms\""
    );
}

#[test]
fn another_programs_variables_are_passed_over() {
    let _sandbox = sandbox();
    register("db");
    let others = [("CB_REDIS_URL", "redis://cache"), ("CB_RUN_MODE", "fast"), ("CB_DBX", "1")];
    let variables = others.into_iter().chain([("CB_DB_PROBES", "2")]);
    registry().apply(Overrides::from_vars("CB_", variables).unwrap()).unwrap();
    assert_eq!(settings("db").probes, 2);
    for (variable, value) in [("CB_BD_MODE", "forced_open"), ("CB_PROBES", "2"), ("CB_DB", "2")] {
        assert!(set(variable, value).unwrap_err().contains("unknown breaker or option"));
    }
}

#[test]
fn case_makes_no_difference_unless_two_spellings_disagree() {
    let _sandbox = sandbox();
    register("payments");
    for (variable, probes) in [("cb_payments_probes", 2), ("Cb_Payments_PROBES", 3)] {
        set(variable, &probes.to_string()).unwrap();
        assert_eq!(settings("payments").probes, probes);
    }
    let both = [("cb_payments_probes", "4"), ("CB_PAYMENTS_PROBES", "5")];
    assert_eq!(
        registry().apply(Overrides::from_vars("CB_", both).unwrap()).unwrap_err().to_string(),
        "variable `CB_PAYMENTS_PROBES`: `cb_payments_probes` gives another value: remove one"
    );
}

#[test]
fn space_in_a_number_is_refused() {
    let _sandbox = sandbox();
    register("db");
    for value in ["1 5s", "1m 3 0s", "1.2 5s", "1\t5s"] {
        assert!(
            set("CB_DB_COOLDOWN", value).unwrap_err().contains("a space in a number"),
            "{value}"
        );
    }
    assert!(set("CB_DB_RATE_LIMIT", "5/1 5s").unwrap_err().contains("a space in a number"));
    set("CB_DB_COOLDOWN", "1 m 5 s").unwrap();
    assert_eq!(settings("db").cooldown, secs(65));
}

#[test]
fn value_of_another_programs_variable_is_never_shown() {
    let _sandbox = sandbox();
    register("db");
    let overrides = Overrides::from_vars("CB_", [("CB_PASSWORD", "hunter2")]).unwrap();
    let shown = format!("{overrides:?} {:?}", set("CB_DB_PASSWORD", "hunter2").unwrap_err());
    assert!(shown.contains("CB_PASSWORD") && !shown.contains("hunter2"), "{shown}");
}

#[test]
fn variables_over_a_mebibyte_are_refused() {
    let huge = "1".repeat(1 << 20);
    assert_eq!(Overrides::from_vars("CB_", [("CB_A", &huge)]).unwrap_err(), ConfigError::TooLarge);
    assert!(Overrides::from_vars("CB_", [("OTHER", &huge)]).is_ok());
}
