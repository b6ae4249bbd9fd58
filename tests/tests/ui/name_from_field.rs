use cb_core::circuit_breaker;

struct Stock {
    host: String,
}

impl Stock {
    #[circuit_breaker(name = self.host)]
    fn fetch(&self) -> Result<u32, String> {
        Ok(1)
    }
}

fn main() {}
