use cb_core::circuit_breaker;

#[circuit_breaker(cooldown = "1 5s")]
fn fetch(id: u32) -> Result<u32, String> {
    Ok(id)
}

fn main() {}
