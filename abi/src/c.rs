//! The types and constants of `mpi.h`, under their C names.

#![allow(non_camel_case_types, non_snake_case, dead_code)]

use std::ffi::{c_int, c_void};

use crate::handle::Handle;

pub type MPI_Aint = isize;
pub type MPI_Offset = i64;
pub type MPI_Count = i64;

/// What is private fits the two words after the public fields, so that it survives a trip
/// through the status of another ABI.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct MPI_Status {
    pub MPI_SOURCE: c_int,
    pub MPI_TAG: c_int,
    pub MPI_ERROR: c_int,
    /// The size in bytes, low word first, with [`CANCELLED`] on top.
    private: [u32; 2],
    unused: [u32; 3],
}

const _: () = assert!(size_of::<MPI_Status>() == MPI_F_STATUS_SIZE as usize * size_of::<c_int>());

const CANCELLED: u32 = 1 << 31;

impl MPI_Status {
    /// The size of the message.
    pub fn bytes(&self) -> usize {
        let [low, high] = self.private;
        ((high & !CANCELLED) as usize) << 32 | low as usize
    }

    /// Fills in all but the error field, which only calls that end several requests write.
    #[inline]
    pub fn describe(&mut self, status: &muster::Status) {
        self.MPI_SOURCE = status.source;
        self.MPI_TAG = status.tag;
        self.set_private(status.bytes, status.cancelled);
    }

    #[inline]
    pub fn set_bytes(&mut self, bytes: usize) {
        self.set_private(bytes, self.is_cancelled());
    }

    pub fn is_cancelled(&self) -> bool {
        self.private[1] & CANCELLED != 0
    }

    #[inline]
    pub fn set_private(&mut self, bytes: usize, cancelled: bool) {
        let flag = if cancelled { CANCELLED } else { 0 };
        self.private = [bytes as u32, (bytes >> 32) as u32 & !CANCELLED | flag];
    }
}

include!(concat!(env!("OUT_DIR"), "/declarations.rs"));
