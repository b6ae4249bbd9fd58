use cb_core::circuit_breaker;

pub struct Client;

#[circuit_breaker(timeout = "2s")]
impl Client {
    pub async fn user(&self) -> Result<u32, String> {
        Ok(1)
    }

    pub fn parse(&self) -> Result<u32, String> {
        Ok(1)
    }
}

fn main() {}
