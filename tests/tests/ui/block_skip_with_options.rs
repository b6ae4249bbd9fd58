use cb_core::circuit_breaker;

pub struct Client;

#[circuit_breaker()]
impl Client {
    #[circuit_breaker(skip, retries = 2)]
    pub async fn user(&self) -> Result<u32, String> {
        Ok(1)
    }
}

fn main() {}
