use cb_core::circuit_breaker;

pub struct Client;

#[circuit_breaker(threshold = 5)]
impl Client {
    #[circuit_breaker(threshold = 2)]
    pub async fn user(&self) -> Result<u32, String> {
        Ok(1)
    }
}

fn main() {}
