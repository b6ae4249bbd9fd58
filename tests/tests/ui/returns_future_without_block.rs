use cb_core::circuit_breaker;

#[circuit_breaker]
fn fetch(id: u32) -> impl Future<Output = Result<u32, String>> {
    std::future::ready(Ok(id))
}

fn main() {}
