use cb_core::circuit_breaker;

#[circuit_breaker(timeout = "auto")]
async fn fetch() -> Result<u32, String> {
    Ok(1)
}

fn main() {}
