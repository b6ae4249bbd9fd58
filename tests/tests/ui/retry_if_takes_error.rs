use cb_core::circuit_breaker;

fn is_passing(error: &String) -> bool {
    error.is_empty()
}

#[circuit_breaker(retries = 2, retry_if = is_passing)]
fn fetch(id: u32) -> Result<u32, String> {
    Ok(id)
}

fn main() {}
