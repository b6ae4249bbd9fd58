//! One run, slice by slice.

use cb_core::registry;

use crate::clock::Seconds;
use crate::contender::{BREAKER, CB, Contender, IDEAL};
use crate::random::whole;
use crate::run::play;
use crate::scenario::Scenario;
use crate::score::Tally;

#[derive(Clone, Default)]
pub struct Slice {
    pub tally: Tally,
    /// How cb's circuit stood after the slice's first call.
    circuit: String,
}

/// The calls by when they started, from `from` on.
pub fn slices(
    contender: &Contender,
    scenario: &Scenario<'_>,
    from: Seconds,
    step: Seconds,
) -> Vec<Slice> {
    let place = |at: Seconds| whole(((at - from) / step).floor()) as usize;
    let mut slices = vec![Slice::default(); place(scenario.end) + 1];
    play(contender, scenario, |at, fate| {
        if at >= from {
            let slice = &mut slices[place(at)];
            if slice.tally.calls() == 0 && contender.library.name == CB.name {
                slice.circuit = describe_circuit();
            }
            slice.tally.count(fate);
        }
    });
    slices
}

fn describe_circuit() -> String {
    let snapshot = registry().get(BREAKER).expect("cb is playing").snapshot();
    let wait = snapshot.retry_after.map(|wait| format!(" for {wait:.1?}")).unwrap_or_default();
    let trip = snapshot.last_trip.map(|reason| format!(" ({reason})")).unwrap_or_default();
    format!("{}{wait}{trip}", snapshot.state)
}

/// Times are from the start of the event.
pub fn print(contender: &Contender, scenario: &Scenario<'_>, step: Seconds) {
    let Scenario { service, span, capacity, .. } = scenario;
    println!("{}: {service}", service.name);
    println!("The fault lasts {:.2} s. A quota or queue takes {capacity:.2}.", scenario.length());
    println!("{:>9} {:>7} {:>7} {:>7} {:>8}", "time", "ideal", "served", "wasted", "rejected");
    let from = span.start - 2.0 * step;
    let ideal = slices(&Contender::bare(&IDEAL), scenario, from, step);
    for ((slice, ideal), number) in
        slices(contender, scenario, from, step).iter().zip(ideal).zip(-2..)
    {
        let Slice { tally: Tally { served, wasted, rejected }, circuit } = slice;
        let (time, ideal) = (f64::from(number) * step, ideal.tally.served);
        println!("{time:>9.2} {ideal:>7} {served:>7} {wasted:>7} {rejected:>8}  {circuit}");
    }
}
