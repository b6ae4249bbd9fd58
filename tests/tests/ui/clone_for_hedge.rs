use cb_core::circuit_breaker;

struct Order(u32);

#[circuit_breaker(hedge = "50ms")]
async fn charge(order: Order) -> Result<u32, String> {
    Ok(order.0)
}

fn main() {}
