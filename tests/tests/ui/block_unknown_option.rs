use cb_core::circuit_breaker;

pub struct Client;

#[circuit_breaker(treshold = 5)]
impl Client {
    #[circuit_breaker(retries = 2)]
    pub async fn user(&self) -> Result<u32, String> {
        Ok(1)
    }

    pub async fn team(&self) -> Result<u32, String> {
        Ok(1)
    }
}

fn main() {}
