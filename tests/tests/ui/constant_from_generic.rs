use cb_core::circuit_breaker;

#[circuit_breaker(threshold = N)]
fn fetch<const N: u32>(id: u32) -> Result<u32, String> {
    Ok(id)
}

fn main() {}
