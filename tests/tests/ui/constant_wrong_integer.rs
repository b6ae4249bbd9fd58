use cb_core::circuit_breaker;

const LIMIT: usize = 5;

#[circuit_breaker(threshold = LIMIT)]
fn fetch(id: u32) -> Result<u32, String> {
    Ok(id)
}

fn main() {}
