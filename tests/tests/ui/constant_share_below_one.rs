use cb_core::circuit_breaker;

const HALF: f64 = 0.5;

#[circuit_breaker(failure_rate = HALF)]
fn fetch() -> Result<u32, String> {
    Ok(1)
}

fn main() {}
