use cb_core::circuit_breaker;

struct Order(u32);

#[circuit_breaker(fallback = |_| Ok(order.0), fallback_on = "failure")]
async fn charge(order: Order) -> Result<u32, String> {
    Ok(order.0)
}

fn main() {}
