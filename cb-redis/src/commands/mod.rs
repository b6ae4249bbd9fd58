//! Operators' commands, in one order that every process agrees on. Nothing here does any I/O.
//!
//! Each command is stamped with the time on Redis's clock at which it was given, and always later
//! than those that it is known to replace. A breaker obeys the latest command to itself or to its
//! name. So two copies of a name's commands merge to the same result in either order, and whichever
//! copy survives, in Redis or in a process, puts the others right.

mod list;
mod replica;
#[cfg(test)]
mod simulation;

pub(crate) use list::{Commands, Stamped};
pub(crate) use replica::{Changes, Replica};

/// A key, or with `None` the name's own breaker and all its keys.
pub(crate) type Target = Option<String>;
