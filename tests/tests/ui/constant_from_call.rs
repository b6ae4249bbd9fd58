use cb_core::circuit_breaker;

fn limit() -> u32 {
    5
}

#[circuit_breaker(threshold = limit())]
fn fetch(id: u32) -> Result<u32, String> {
    Ok(id)
}

fn main() {}
