//! The rivals, and the configuration that the search found for each of them on each service.

mod breakers;
mod knobs;
mod limiters;
pub mod search;
mod throttle;

use crate::contender::{Contender, Library};
use crate::options::Options;
use crate::service::Service;

/// The circuit breakers.
pub const PEERS: [&Library; 4] =
    [&breakers::FAILSAFE, &breakers::RECLOSER, &breakers::SEATBELT, &breakers::TOWER_RESILIENCE];

pub fn all() -> impl Iterator<Item = &'static Library> {
    let others =
        [&throttle::SRE_THROTTLE, &limiters::TOWER_ADAPTIVE, &limiters::CONGESTION_LIMITER];
    PEERS.into_iter().chain(others)
}

/// Lines of a service, a rival and its options, as `outage-lab tune` prints them.
const TUNED: &str = include_str!("tuned.txt");

pub fn tuned(library: &'static Library, service: &Service) -> Result<Contender, String> {
    let start = format!("{} {} ", service.name, library.name);
    let line = TUNED.lines().find_map(|line| line.strip_prefix(&start)).ok_or_else(|| {
        format!("{} is not tuned for {}: run `outage-lab tune`", library.name, service.name)
    })?;
    Ok(Contender { library, options: Options::parse(library.knobs, line)? })
}
