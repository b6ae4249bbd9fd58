//! The attribute in a 2021-edition crate whose only dependency is cb-core, under another name.

#![cfg(test)]
#![forbid(unsafe_code, unused)]

use std::sync::Mutex;

use breakers::{circuit_breaker, registry, State};

mod facade {
    pub use breakers as inner;
}

#[circuit_breaker(crate = ::breakers, name = "renamed", threshold = 1)]
fn parse(text: &str) -> Result<u8, String> {
    text.parse().map_err(|_| format!("{text} is no number"))
}

// In this edition a temporary in the last expression outlives the function's variables.
#[circuit_breaker(crate = crate::facade::inner, name = "renamed")]
fn read(cell: Mutex<u8>) -> Result<u8, String> {
    Ok(*cell.lock().unwrap())
}

#[test]
fn a_renamed_or_re_exported_dependency_works() {
    assert_eq!(read(Mutex::new(1)), Ok(1));
    assert!(parse("x").is_err());
    assert_eq!(registry().get("renamed").unwrap().state(), State::Open);
    assert!(read(Mutex::new(1)).is_err());
}
