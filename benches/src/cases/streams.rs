//! One item of a stream.

use cb_core::circuit_breaker;
use futures::stream::{Stream, StreamExt, repeat_with};

use super::{Answer, Error, healthy};
use crate::{Bench, drive};

fn endless() -> impl Stream<Item = Answer> + Unpin {
    repeat_with(|| healthy(0))
}

#[circuit_breaker(idle_timeout = "1s")]
fn protected() -> Result<impl Stream<Item = Result<u64, Error>> + Unpin, Error> {
    Ok(endless())
}

fn reader(mut stream: impl Stream<Item = Answer> + Unpin) -> impl FnMut(u64) -> bool {
    move |_| drive(stream.next()).is_some_and(|item| item.is_ok())
}

pub fn cases(bench: &mut Bench) {
    bench
        .case("an item of a stream", 1)
        .aside("no breaker", || reader(endless()))
        .ours("attribute", || reader(protected().expect("a closed circuit")));
}
