use cb_core::circuit_breaker;

#[circuit_breaker(probation = "6s")]
fn fetch(id: u32) -> Result<u32, String> {
    Ok(id)
}

fn main() {}
