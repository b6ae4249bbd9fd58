use cb_core::circuit_breaker;

struct Stock;

impl Stock {
    #[circuit_breaker(fallback = Self::cached)]
    fn fetch(&self, id: u32) -> Result<u32, String> {
        Ok(id)
    }

    fn cached(id: u32) -> Result<u32, String> {
        Ok(id)
    }
}

fn main() {}
