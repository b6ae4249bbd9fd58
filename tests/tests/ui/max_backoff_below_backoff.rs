use cb_core::circuit_breaker;

#[circuit_breaker(retries = 2, backoff = "2s", max_backoff = "1s")]
fn fetch(id: u32) -> Result<u32, String> {
    Ok(id)
}

fn main() {}
