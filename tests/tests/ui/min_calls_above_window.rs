use cb_core::circuit_breaker;

#[circuit_breaker(failure_rate = "50%", window = 10, min_calls = 20)]
fn fetch(id: u32) -> Result<u32, String> {
    Ok(id)
}

fn main() {}
