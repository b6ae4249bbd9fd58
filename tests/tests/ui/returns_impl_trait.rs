use cb_core::circuit_breaker;

#[circuit_breaker]
async fn fetch(id: u32) -> impl std::fmt::Display {
    id
}

fn main() {}
