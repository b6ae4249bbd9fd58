//! The table that ends a run.

use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Ours,
    Peer,
    Aside,
}

#[derive(Debug)]
pub struct Row {
    case: String,
    name: String,
    side: Side,
    nanos: f64,
}

impl Row {
    /// The median of the measured samples, which all have as many calls as the last. `None` if a
    /// filter left the contender out.
    #[expect(clippy::cast_precision_loss, reason = "far fewer than 2^52 calls")]
    pub fn new(case: &str, name: &str, side: Side, samples: &[(u64, Duration)]) -> Option<Self> {
        let &(calls, _) = samples.last()?;
        let mut times: Vec<_> =
            samples.iter().filter(|sample| sample.0 == calls).map(|sample| sample.1).collect();
        times.sort_unstable();
        let nanos = times[times.len() / 2].as_secs_f64() * 1e9 / calls as f64;
        Some(Self { case: case.to_owned(), name: name.to_owned(), side, nanos })
    }
}

pub fn print(rows: &[Row]) {
    println!("\n| Case | Through | ns a call | Fastest peer | ns a call | Ratio |");
    println!("|---|---|--:|---|--:|--:|");
    for Row { case, name, side, nanos } in rows.iter().filter(|row| row.side != Side::Peer) {
        let peers = rows.iter().filter(|row| row.side == Side::Peer && row.case == *case);
        match peers.min_by(|a, b| a.nanos.total_cmp(&b.nanos)).filter(|_| *side == Side::Ours) {
            Some(peer) => {
                let ratio = peer.nanos / nanos;
                println!(
                    "| {case} | {name} | {nanos:.1} | {} | {:.1} | {ratio:.1}x |",
                    peer.name, peer.nanos
                );
            }
            None => println!("| {case} | {name} | {nanos:.1} | | | |"),
        }
    }
}
