use cb_core::circuit_breaker;

#[circuit_breaker(retry_budget = 0.2)]
async fn fetch() -> Result<u32, String> {
    Ok(1)
}

fn main() {}
