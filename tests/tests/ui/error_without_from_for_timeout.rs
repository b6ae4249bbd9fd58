use cb_core::circuit_breaker;

struct StockError;

#[circuit_breaker(timeout = "1s", fallback = |_| Ok(0))]
async fn fetch(id: u32) -> Result<u32, StockError> {
    Ok(id)
}

fn main() {}
