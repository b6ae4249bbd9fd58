use cb_core::circuit_breaker;

fn cached(id: u32) -> Result<u32, String> {
    Ok(id)
}

#[circuit_breaker(fallback = cached)]
fn fetch(id: u32) -> impl Future<Output = Result<u32, String>> {
    let id = id + 1;
    async move { Ok(id) }
}

fn main() {}
