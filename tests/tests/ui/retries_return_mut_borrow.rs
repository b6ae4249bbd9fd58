use cb_core::circuit_breaker;

#[circuit_breaker(retries = 2)]
fn first(items: &mut [u8]) -> Result<&mut u8, String> {
    items.first_mut().ok_or_else(String::new)
}

fn main() {}
