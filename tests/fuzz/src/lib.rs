//! Tests of parsers and decoders.
//!
//! A [`Fuzzer`] feeds one with mutations of valid samples, and [`assert_linear`] with a large input.
//! Both judge by what it allocates, so their verdict is the same on a busy machine. A test binary
//! that uses this crate gets its allocator. [`stated_limit`] reads the manual, and [`pin`] holds an
//! encoder to its sample.

mod fuzzer;
mod growth;
mod limits;
mod meter;
mod mutation;
mod protocol;
mod watchdog;

pub use fuzzer::Fuzzer;
pub use growth::{assert_linear, numbered};
pub use limits::stated_limit;
pub use protocol::{pin, pin_bytes};
