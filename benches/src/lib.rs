//! The cases that `cargo bench -p benches` times, each beside the peers that can do the same.

pub mod cases;
mod harness;
mod report;

pub use harness::{Bench, Case, drive, task};
