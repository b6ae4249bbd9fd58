use cb_core::circuit_breaker;

#[circuit_breaker(fallback = |_| Ok(0), fallback_on = "error")]
fn fetch(id: u32) -> Result<u32, String> {
    Ok(id)
}

fn main() {}
