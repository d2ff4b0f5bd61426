//! The generated `PMPI_` functions.
//!
//! Their one safety condition is that the caller keeps to the standard: a pointer that is used and
//! is not null points to as much as the standard says, for as long as the operation lasts.

#![allow(non_snake_case, unused_unsafe, unused_variables)]
#![allow(clippy::undocumented_unsafe_blocks, clippy::unnecessary_cast)]
#![allow(clippy::needless_question_mark)]

use std::ffi::{c_char, c_int, c_void};

use muster::ErrorClass;

use crate::args::{FromC, Label};
use crate::c::*;
use crate::failure::{Blame, enter};
use crate::handle::Handle;
use crate::request::Form;
use crate::{calls, shortcuts};

include!(concat!(env!("OUT_DIR"), "/entry_points.rs"));
