use cb_core::circuit_breaker;

#[circuit_breaker(cooldown = 30s)]
fn fetch(id: u32) -> Result<u32, String> {
    Ok(id)
}

fn main() {}
