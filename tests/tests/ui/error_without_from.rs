use cb_core::circuit_breaker;

struct StockError;

#[circuit_breaker]
fn fetch(id: u32) -> Result<u32, StockError> {
    Ok(id)
}

fn main() {}
