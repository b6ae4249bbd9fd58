use cb_core::circuit_breaker;

#[circuit_breaker(classify = |result| result.is_ok())]
fn fetch(id: u32) -> Result<u32, String> {
    Ok(id)
}

fn main() {}
