use cb_core::circuit_breaker;

#[circuit_breaker(is_failure = |error| error.len())]
fn fetch(id: u32) -> Result<u32, String> {
    Ok(id)
}

fn main() {}
