use cb_core::circuit_breaker;

#[circuit_breaker(retries = 2)]
async fn send(text: impl Into<String>) -> Result<String, String> {
    Ok(text.into())
}

fn main() {}
