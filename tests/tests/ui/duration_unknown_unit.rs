use cb_core::circuit_breaker;

#[circuit_breaker(cooldown = "30 secz")]
fn fetch(id: u32) -> Result<u32, String> {
    Ok(id)
}

fn main() {}
