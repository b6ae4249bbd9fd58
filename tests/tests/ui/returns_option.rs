use cb_core::circuit_breaker;

#[circuit_breaker]
async fn fetch(id: u32) -> Option<u32> {
    Some(id)
}

fn main() {}
