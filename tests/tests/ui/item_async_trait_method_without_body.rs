use cb_core::circuit_breaker;

#[async_trait::async_trait]
trait Stock {
    #[circuit_breaker]
    async fn fetch(&self) -> Result<u32, String>;
}

fn main() {}
