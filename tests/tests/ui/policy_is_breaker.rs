use cb_core::circuit_breaker;

#[circuit_breaker(policy = breaker)]
async fn fetch(breaker: &cb_core::Breaker) -> Result<u32, String> {
    Ok(1)
}

fn main() {}
