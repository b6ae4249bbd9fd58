//! The distributions that the lab draws from.

use std::f64::consts::TAU;

use fastrand::Rng;

pub fn uniform(rng: &mut Rng, low: f64, high: f64) -> f64 {
    low + (high - low) * rng.f64()
}

/// Every order of magnitude is as likely as any other.
pub fn log_uniform(rng: &mut Rng, low: f64, high: f64) -> f64 {
    uniform(rng, low.ln(), high.ln()).exp()
}

/// With a mean of one.
pub fn exponential(rng: &mut Rng) -> f64 {
    -(1.0 - rng.f64()).ln()
}

/// With a median of one, by the Box-Muller transform.
pub fn log_normal(rng: &mut Rng, sigma: f64) -> f64 {
    let normal = (2.0 * exponential(rng)).sqrt() * (TAU * rng.f64()).cos();
    (sigma * normal).exp()
}

/// The nearest count to `value`.
#[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "the cast saturates")]
pub fn whole(value: f64) -> u32 {
    value.round() as u32
}
