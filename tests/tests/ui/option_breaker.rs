use cb_core::circuit_breaker;

#[circuit_breaker(breaker = BREAKER)]
async fn fetch() -> Result<u32, String> {
    Ok(1)
}

fn main() {}
