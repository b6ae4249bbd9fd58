use cb_core::circuit_breaker;

pub struct Client;

#[circuit_breaker()]
impl Client {
    pub async fn user(&self) -> Result<u32, String> {
        Ok(1)
    }

    pub async fn close(&self) {}
}

fn main() {}
