//! Slices as message buffers (MPI-5.0 section 3.2.2).

use muster_core::collective::{Parts, RecvParts, SendParts};
use muster_core::{Datatype, RecvBuffer, SendBuffer};

use crate::Result;
use crate::error::{Error, error};

/// What a buffer holds: an integer of up to 64 bits, `f32` or `f64`.
///
/// Another process decides which bytes arrive, so an element has no invalid value and no padding.
/// That rules out `bool`, `char` and references.
///
/// ```compile_fail,E0277
/// # let session = muster::Session::new()?;
/// # let world = session.world("example")?;
/// world.recv(&mut [false], 0, 0)?;
/// # Ok::<(), muster::Error>(())
/// ```
pub trait Element: Copy + Default + Send + Sync + 'static + sealed::Sealed {}

mod sealed {
    /// A program can reach the constants of a supertrait. Through this, it reaches nothing more.
    pub struct Opaque(pub(crate) muster_core::Datatype);

    pub trait Sealed {
        #[doc(hidden)]
        const DATATYPE: Opaque;
    }
}

macro_rules! elements {
    ($($type:ty: $datatype:ident),*) => {$(
        impl Element for $type {}
        impl sealed::Sealed for $type {
            const DATATYPE: sealed::Opaque = sealed::Opaque(Datatype::$datatype);
        }
    )*};
}

elements!(i8: INT8_T, i16: INT16_T, i32: INT32_T, i64: INT64_T, f32: FLOAT);
elements!(u8: UINT8_T, u16: UINT16_T, u32: UINT32_T, u64: UINT64_T, f64: DOUBLE);
#[cfg(target_pointer_width = "64")]
elements!(isize: INT64_T, usize: UINT64_T);

const IS_VALID: &str = "a slice is a valid buffer";

#[inline]
pub(crate) fn outgoing<T: Element>(data: &[T]) -> SendBuffer<'_> {
    // SAFETY: the datatype has the size of `T`, which has no padding, and the borrow is kept.
    unsafe { SendBuffer::from_raw(data.as_ptr().cast(), data.len(), T::DATATYPE.0) }
        .expect(IS_VALID)
}

#[inline]
pub(crate) fn incoming<T: Element>(room: &mut [T]) -> RecvBuffer<'_> {
    // SAFETY: the datatype has the size of `T`, any bytes are a `T`, and the borrow is kept.
    unsafe { RecvBuffer::from_raw(room.as_mut_ptr().cast(), room.len(), T::DATATYPE.0) }
        .expect(IS_VALID)
}

/// How a buffer is cut into a part for each rank.
#[derive(Clone, Copy)]
pub(crate) enum Cut<'a> {
    /// So many elements each.
    Even(usize),
    Counts(&'a [usize]),
}

impl Cut<'_> {
    fn check(self, name: &str, len: usize, ranks: usize) -> Result<()> {
        let total = match self {
            Self::Even(count) => count as u128 * ranks as u128,
            Self::Counts(counts) if counts.len() == ranks => {
                counts.iter().map(|&count| count as u128).sum()
            }
            Self::Counts(counts) => {
                let given = counts.len();
                return Err(error!(
                    Count,
                    "`{name}` has {given} counts; give one for each of the {ranks} ranks"
                ));
            }
        };
        match len as u128 == total {
            true => Ok(()),
            false => Err(error!(
                Count,
                "`{name}` has {len} elements, but the parts of {ranks} ranks make {total}"
            )),
        }
    }

    pub fn outgoing<T: Element>(self, mut data: &[T], ranks: usize) -> Result<SendParts<'_>> {
        self.check("data", data.len(), ranks)?;
        match self {
            // SAFETY: as in `outgoing`, for the parts make up `data`. Send parts are only read.
            Self::Even(count) => unsafe {
                Parts::even(data.as_ptr().cast_mut().cast(), count, T::DATATYPE.0, ranks)
                    .map_err(Error)
            },
            Self::Counts(counts) => {
                let parts = counts.iter().filter_map(|&count| data.split_off(..count));
                Ok(Parts::listed(parts.map(outgoing).collect()))
            }
        }
    }

    pub fn incoming<T: Element>(self, mut room: &mut [T], ranks: usize) -> Result<RecvParts<'_>> {
        self.check("room", room.len(), ranks)?;
        match self {
            // SAFETY: as in `incoming`, for the parts make up `room`.
            Self::Even(count) => unsafe {
                Parts::even(room.as_mut_ptr().cast(), count, T::DATATYPE.0, ranks).map_err(Error)
            },
            Self::Counts(counts) => {
                let parts = counts
                    .iter()
                    .filter_map(|&count| room.split_off_mut(..count));
                Ok(Parts::listed(parts.map(incoming).collect()))
            }
        }
    }
}
