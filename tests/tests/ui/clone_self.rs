use cb_core::circuit_breaker;

struct Order(u32);

impl Order {
    #[circuit_breaker(retries = 2)]
    fn charge(self) -> Result<u32, String> {
        Ok(self.0)
    }
}

fn main() {}
