use cb_core::circuit_breaker;

fn cached(id: u32) -> Result<u32, String> {
    Ok(id)
}

#[circuit_breaker(fallback = cached(id))]
fn fetch(id: u32) -> Result<u32, String> {
    Ok(id)
}

fn main() {}
