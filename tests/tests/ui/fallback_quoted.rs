use cb_core::circuit_breaker;

#[circuit_breaker(fallback = "cached")]
fn fetch(id: u32) -> Result<u32, String> {
    Ok(id)
}

fn main() {}
