use cb_core::circuit_breaker;

#[circuit_breaker(policy = policy)]
fn fetch(policy: &cb_core::Policy<String, bool>) -> Result<u32, String> {
    Ok(1)
}

fn main() {}
