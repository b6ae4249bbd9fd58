use cb_core::circuit_breaker;

fn cached(_id: u32, _cause: cb_core::BreakerError) -> Result<u32, String> {
    Ok(0)
}

#[circuit_breaker(fallback = cached)]
async fn fetch(id: u32) -> Result<u32, String> {
    Ok(id)
}

fn main() {}
