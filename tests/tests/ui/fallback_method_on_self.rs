use cb_core::circuit_breaker;

struct Stock;

impl Stock {
    #[circuit_breaker(fallback = self.cached)]
    fn fetch(&self) -> Result<u32, String> {
        Ok(1)
    }
}

fn main() {}
