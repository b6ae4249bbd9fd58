//! How Redis is reached: one server, the master that Sentinels name, or a cluster.

mod cluster;
mod connection;
mod endpoint;
mod node;
mod sentinel;
#[cfg(feature = "tls")]
mod tls;

pub(crate) use cluster::Lane;
pub(crate) use connection::Connection;
pub(crate) use endpoint::{Endpoint, Passwords};
pub(crate) use node::{Hear, Heard};
