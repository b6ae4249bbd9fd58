//! cb-core through its public API: a file for each option, hazard and shape of function.

mod shapes;
