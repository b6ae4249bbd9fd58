use cb_core::circuit_breaker;

trait Stock {
    #[circuit_breaker]
    fn fetch(&self) -> Result<u32, String>;
}

fn main() {}
