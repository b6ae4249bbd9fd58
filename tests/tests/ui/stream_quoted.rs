use cb_core::circuit_breaker;

#[circuit_breaker(stream = "false")]
async fn events() -> Result<impl futures::Stream<Item = Result<u32, u8>>, String> {
    Ok(futures::stream::empty())
}

fn main() {}
