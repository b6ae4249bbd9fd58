//! Runs every Rust block in the manual as a doctest.

#![cfg(doctest)]

#[doc = include_str!("choosing-settings.md")]
struct ChoosingSettings;

#[doc = include_str!("options.md")]
struct Options;

#[doc = include_str!("recipes.md")]
struct Recipes;

#[doc = include_str!("state-machine.md")]
struct StateMachine;

#[doc = include_str!("testing.md")]
struct Testing;
