//! The functions of `pmi.h`, which documents them. They become `libpmi.so.0`.
//!
//! Each converts its arguments (`arguments`), calls the process's `session`, and turns the result
//! into a code (`status`).
//!
//! # Safety
//! All share one contract: a pointer is null, which is an error unless `pmi.h` gives it a meaning, or
//! valid for what `pmi.h` says is read or written through it. Strings end with a NUL.

mod arguments;
mod job;
mod session;
mod spawn;
mod status;
mod store;
mod waiting;
