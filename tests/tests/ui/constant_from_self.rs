use cb_core::circuit_breaker;

struct Stock;

impl Stock {
    const LIMIT: u32 = 5;

    #[circuit_breaker(threshold = Self::LIMIT)]
    fn fetch(&self) -> Result<u32, String> {
        Ok(1)
    }
}

fn main() {}
