//! Access modes (MPI-5.0 section 14.2.1).

use crate::{Result, error};

/// How a file is opened: a set of flags, numbered as in the standard ABI.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mode(i32);

impl Mode {
    pub(super) const APPEND: i32 = 1;
    pub(super) const CREATE: i32 = 2;
    pub(super) const DELETE_ON_CLOSE: i32 = 4;
    pub(super) const EXCL: i32 = 8;
    const RDONLY: i32 = 16;
    const RDWR: i32 = 32;
    pub(super) const SEQUENTIAL: i32 = 64;
    pub(super) const UNIQUE_OPEN: i32 = 128;
    const WRONLY: i32 = 256;
    const ALL: i32 = 511;

    /// Refuses a set that the standard forbids.
    pub(crate) fn from_bits(bits: i32) -> Result<Self> {
        let mode = Self(bits);
        let problem = if bits & !Self::ALL != 0 {
            "has a flag that is no file mode"
        } else if (bits & (Self::RDONLY | Self::RDWR | Self::WRONLY)).count_ones() != 1 {
            "needs exactly one of MPI_MODE_RDONLY, MPI_MODE_RDWR and MPI_MODE_WRONLY"
        } else if mode.has(Self::RDONLY) && mode.has(Self::CREATE | Self::EXCL) {
            "joins MPI_MODE_RDONLY with MPI_MODE_CREATE or MPI_MODE_EXCL"
        } else if mode.has(Self::RDWR) && mode.has(Self::SEQUENTIAL) {
            "joins MPI_MODE_RDWR with MPI_MODE_SEQUENTIAL"
        } else {
            return Ok(mode);
        };
        Err(error!(Amode, "the access mode {bits} {problem}"))
    }

    /// The flags, as `MPI_File_get_amode` gives them.
    pub fn bits(self) -> i32 {
        self.0
    }

    /// Whether it has any of `flags`.
    pub(super) fn has(self, flags: i32) -> bool {
        self.0 & flags != 0
    }

    pub(super) fn reads(self) -> bool {
        !self.has(Self::WRONLY)
    }

    pub(super) fn writes(self) -> bool {
        !self.has(Self::RDONLY)
    }
}
