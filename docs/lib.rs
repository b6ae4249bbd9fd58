//! Runs every Rust block in the README and the manual as a doctest.

#![cfg(doctest)]

#[doc = include_str!("../README.md")]
struct Readme;

#[doc = include_str!("stating-numbers.md")]
struct StatingNumbers;

#[doc = include_str!("dashboard.md")]
struct Dashboard;

#[doc = include_str!("metrics.md")]
struct Metrics;

#[doc = include_str!("middleware.md")]
struct Middleware;

#[doc = include_str!("options.md")]
struct Options;

#[doc = include_str!("overrides.md")]
struct Overrides;

#[doc = include_str!("recipes.md")]
struct Recipes;

#[doc = include_str!("redis.md")]
struct Redis;

#[doc = include_str!("state-machine.md")]
struct StateMachine;

#[doc = include_str!("testing.md")]
struct Testing;
