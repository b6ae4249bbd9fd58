use cb_core::circuit_breaker;

#[circuit_breaker(idle_timeout = "5s")]
async fn fetch() -> Result<u32, String> {
    Ok(1)
}

fn main() {}
