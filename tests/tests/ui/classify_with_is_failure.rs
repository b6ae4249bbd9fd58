use cb_core::circuit_breaker;

#[circuit_breaker(is_failure = |_| true, classify = |_| cb_core::Outcome::Success)]
fn fetch(id: u32) -> Result<u32, String> {
    Ok(id)
}

fn main() {}
