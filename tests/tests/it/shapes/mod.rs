//! Every kind of function takes the attribute. Clippy's pedantic set runs over these too.

mod arguments;
mod blocks;
mod drop_order;
mod futures;
mod lints;
mod methods;
mod options;
mod results;
mod stacking;
mod traits;
