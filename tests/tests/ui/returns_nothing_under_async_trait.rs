use cb_core::circuit_breaker;

#[async_trait::async_trait]
trait Stock {
    #[circuit_breaker]
    async fn refresh(&self) {}
}

fn main() {}
