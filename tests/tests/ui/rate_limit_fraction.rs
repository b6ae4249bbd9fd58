use cb_core::circuit_breaker;

#[circuit_breaker(rate_limit = "0.5/s")]
async fn fetch() -> Result<u32, String> {
    Ok(1)
}

fn main() {}
