//! One circuit for a whole fleet of processes, through Redis.
//!
//! Each process keeps a complete breaker, and a background thread syncs it. No closed or open call
//! waits on Redis, and if Redis goes away every breaker carries on alone.
//!
//! ```no_run
//! use cb_core::circuit_breaker;
//!
//! #[circuit_breaker(name = "invoices", failure_rate = "50%")]
//! fn send_invoice(sale: u64) -> std::io::Result<()> { Ok(()) }
//!
//! let _guard = cb_redis::Config::new("redis://127.0.0.1", "shop").share("invoices").start()?;
//! send_invoice(1)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod commands;
mod config;
mod connect;
mod error;
mod guard;
mod server;
mod store;
mod sync;

pub use config::Config;
pub use error::Error;
pub use guard::Guard;
pub use server::Server;

/// Locks `mutex`. Nothing that can panic runs under this crate's locks.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
