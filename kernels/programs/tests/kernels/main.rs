//! Builds kernels in each language and gives them orders, as the driver would.
//! Needs `rustc`, `cc`, `c++` and `python3`.

mod libraries;
mod program;
mod programs;
