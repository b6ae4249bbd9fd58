use cb_core::circuit_breaker;

struct Stock;

#[circuit_breaker]
impl Stock {}

fn main() {}
