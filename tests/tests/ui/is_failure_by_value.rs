use cb_core::circuit_breaker;

fn is_outage(error: String) -> bool {
    error.is_empty()
}

#[circuit_breaker(is_failure = is_outage)]
fn fetch(id: u32) -> Result<u32, String> {
    Ok(id)
}

fn main() {}
