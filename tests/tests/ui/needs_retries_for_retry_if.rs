use cb_core::circuit_breaker;

#[circuit_breaker(retry_if = |_| true)]
fn fetch(id: u32) -> Result<u32, String> {
    Ok(id)
}

fn main() {}
