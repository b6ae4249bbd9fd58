use cb_core::circuit_breaker;

#[circuit_breaker(skip)]
async fn fetch() -> Result<u32, String> {
    Ok(1)
}

fn main() {}
