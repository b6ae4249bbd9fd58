use cb_core::circuit_breaker;

#[circuit_breaker]
fn fetch(id: u32) {
    println!("{id}");
}

fn main() {}
