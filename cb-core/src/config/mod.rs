//! What can be configured: the settings, their defaults and limits, and overrides from outside.

mod draft;
mod error;
mod limits;
pub(crate) mod overrides;
mod parse;
mod plan;
mod spelling;
mod stated;
mod table;
mod value;

pub(crate) use draft::Draft;
pub use draft::Percentage;
pub use error::{ConfigError, Place};
pub use limits::Fault;
pub(crate) use limits::{MAX_NAME_BYTES, name_fault, start_of};
pub use plan::RetryCounts;
pub use stated::Stated;
pub(crate) use table::builder_methods;
pub use table::{Plan, Setting, Settings};
pub use value::{Hedge, Value, Window};
