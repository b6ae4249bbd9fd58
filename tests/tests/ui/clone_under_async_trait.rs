use cb_core::circuit_breaker;

struct Order(u32);

#[async_trait::async_trait]
trait Gateway {
    #[circuit_breaker(retries = 2)]
    async fn charge(&self, order: Order) -> Result<u32, String> {
        Ok(order.0)
    }
}

fn main() {}
