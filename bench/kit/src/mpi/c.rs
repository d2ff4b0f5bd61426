//! The standard ABI's handle types, constants and [`Calls`], under their C names.
//!
//! Handles and special addresses are `usize`.

#![allow(non_camel_case_types, non_snake_case, clippy::type_complexity)]

use std::ffi::{c_char, c_int, c_void};

pub(crate) type MPI_Status = [c_int; MPI_F_STATUS_SIZE as usize];

include!(concat!(env!("OUT_DIR"), "/c.rs"));
