use cb_core::circuit_breaker;

#[circuit_breaker(rate_limit = "20 per second")]
async fn fetch() -> Result<u32, String> {
    Ok(1)
}

fn main() {}
