use cb_core::circuit_breaker;

fn cached() -> Result<u32, String> {
    Ok(0)
}

#[circuit_breaker(fallback = cached)]
fn fetch(id: u32) -> Result<u32, String> {
    Ok(id)
}

fn main() {}
