use cb_core::circuit_breaker;

#[circuit_breaker(retries = 2)]
async fn fetch(id: u32) -> Result<u32, String> {
    id
}

fn main() {}
