use cb_core::circuit_breaker;

#[circuit_breaker(timeout = "1s", retries = 2, is_failure = |_| true, fallback = |_| None)]
async fn fetch(id: u32) -> Option<u32> {
    Some(id)
}

fn main() {}
