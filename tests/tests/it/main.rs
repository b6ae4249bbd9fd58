//! cb-core through its public API: a file for each option, hazard and shape of function.

mod hazards;
mod load;
mod model;
mod options;
mod shapes;
mod tuning;
