//! Settings from outside the program.

mod applying;
mod env;
mod files;
mod format_1;
mod functions;
mod fuzz;
mod keys;

use cb_core::{Breaker, ConfigError, Overrides, Settings, registry};

fn register(name: &str) -> Breaker {
    Breaker::builder(name).register().unwrap()
}

fn apply(toml: &str) -> Result<(), ConfigError> {
    registry().apply(Overrides::from_toml(toml)?)
}

#[track_caller]
fn refusal(toml: &str) -> String {
    apply(toml).unwrap_err().to_string()
}

fn settings(name: &str) -> Settings {
    cb_tests::snapshot(name).settings
}
