use cb_core::circuit_breaker;

const CALLS: usize = 30;

#[circuit_breaker(failure_rate = "50%", window = CALLS)]
fn fetch(id: u32) -> Result<u32, String> {
    Ok(id)
}

fn main() {}
