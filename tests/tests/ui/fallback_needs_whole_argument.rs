use cb_core::circuit_breaker;

fn cached(_pair: (u32, u32)) -> Result<u32, String> {
    Ok(0)
}

#[circuit_breaker(key = id, fallback = cached)]
fn fetch((id, _): (u32, u32)) -> Result<u32, String> {
    Ok(id)
}

fn main() {}
