use cb_core::circuit_breaker;

#[circuit_breaker(policy = policy, retries = 2)]
async fn fetch(policy: &cb_core::Policy<String>) -> Result<u32, String> {
    Ok(u32::from(policy.breaker().key().is_some()))
}

fn main() {}
