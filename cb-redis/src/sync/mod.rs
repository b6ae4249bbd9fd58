//! The background thread's work. One task keeps the connection up, one for each name keeps its
//! commands, and one for each breaker syncs its record. A key's task sleeps while it has no calls.

mod copies;
mod exchange;
mod hub;
mod line;
mod member;
mod name;
mod search;
mod signal;
mod steering;
mod timetable;
mod view;
mod worker;

pub(crate) use hub::Hub;

/// Held by each task that `start` waits for, until its first try has ended.
type Starting = std::sync::mpsc::Sender<std::io::Error>;
