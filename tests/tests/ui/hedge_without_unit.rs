use cb_core::circuit_breaker;

#[circuit_breaker(hedge = 50)]
async fn fetch() -> Result<u32, String> {
    Ok(1)
}

fn main() {}
