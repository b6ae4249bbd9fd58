use cb_core::circuit_breaker;

#[circuit_breaker(hedge = "auto")]
async fn fetch(count: &mut u32) -> Result<u32, String> {
    Ok(*count)
}

fn main() {}
