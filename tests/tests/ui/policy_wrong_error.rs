use cb_core::circuit_breaker;

#[circuit_breaker(policy = policy)]
async fn fetch(policy: &cb_core::Policy<std::io::Error>) -> Result<u32, String> {
    Ok(1)
}

fn main() {}
