use cb_core::circuit_breaker;

#[circuit_breaker]
struct Stock;

fn main() {}
