use cb_core::circuit_breaker;

struct Order(u32);

#[circuit_breaker(retries = 2)]
fn charge(orders: Vec<Order>) -> Result<usize, String> {
    Ok(orders.len())
}

fn main() {}
