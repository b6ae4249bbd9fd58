use cb_core::circuit_breaker;

#[circuit_breaker]
fn fetch<E>(id: u32) -> Result<u32, E> {
    Ok(id)
}

fn main() {}
