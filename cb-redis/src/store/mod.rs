//! Everything that knows Redis: its addresses, keys, stored format and the one script.

mod connection;
mod endpoint;
mod names;
mod record;
mod request;

pub(crate) use connection::{Connection, Heard};
pub(crate) use endpoint::Endpoint;
pub(crate) use names::{Message, Namespace, Topic};
#[cfg(test)]
pub(crate) use record::RawReply;
pub(crate) use record::{Entry, Reply, Source, Unreadable};
pub(crate) use request::{Change, Extent, ProbeResult, Request, Run, Steer, Streak, Want, millis};
