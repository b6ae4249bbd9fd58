use cb_core::circuit_breaker;

fn cached(id: u32) -> u32 {
    id
}

#[circuit_breaker(fallback = cached)]
async fn fetch(id: u32) -> Result<u32, String> {
    Ok(id)
}

fn main() {}
