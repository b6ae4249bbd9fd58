use cb_core::circuit_breaker;

const SECONDS: u64 = 30;

#[circuit_breaker(cooldown = SECONDS)]
fn fetch(id: u32) -> Result<u32, String> {
    Ok(id)
}

fn main() {}
