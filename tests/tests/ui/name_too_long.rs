use cb_core::circuit_breaker;

#[circuit_breaker(name = "stock-stock-stock-stock-stock-stock-stock-stock-stock-stock-stock-stock-stock-stock-stock-stock-stock-stock-stock-stock-stock-stock-stock-stock-stock-stock-stock-stock-stock-stock-stock-stock-stock-stock-")]
fn fetch(id: u32) -> Result<u32, String> {
    Ok(id)
}

fn main() {}
