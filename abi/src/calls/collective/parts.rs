//! The three ways in which a call describes a buffer with a part for each peer.

use std::ffi::c_void;

use muster::collective::{Buffer as Part, Parts};
use muster::{Datatype, Result, error};

use crate::args::{Array, Buffer, Integers};
use crate::c::{MPI_Datatype, MPI_IN_PLACE};

/// Nothing is read or checked until `parts` is called, for some ranks pass garbage.
#[derive(Clone, Copy)]
pub(super) enum Layout {
    /// One count for all.
    Even(Buffer),
    /// A count and a displacement in extents for each.
    Varied(*const c_void, Integers, Integers, MPI_Datatype),
    /// A count, a displacement in bytes and a datatype for each.
    Typed(*const c_void, Integers, Integers, Array<MPI_Datatype>),
}

impl Layout {
    #[inline(always)]
    pub(super) fn is_in_place(self) -> bool {
        match self {
            Self::Even(buffer) => buffer.is_in_place(),
            Self::Varied(address, ..) | Self::Typed(address, ..) => address.addr() == MPI_IN_PLACE,
        }
    }

    #[inline(always)]
    pub(super) fn is_even(self) -> bool {
        matches!(self, Self::Even(_))
    }

    #[inline(always)]
    pub(super) fn parts<B: Part>(self, peers: usize) -> Result<Parts<B>> {
        if self.is_in_place() && peers > 0 {
            return Err(error!(Buffer, "this buffer cannot be MPI_IN_PLACE"));
        }
        match self {
            Self::Even(buffer) => {
                let (address, count, datatype) = buffer.resolve()?;
                // SAFETY: the standard has the program provide a part for each peer.
                unsafe { Parts::even(address, count, datatype, peers) }
            }
            Self::Varied(address, counts, displacements, datatype) => {
                let datatype = datatype.object()?;
                listed(address, counts, displacements, peers, &|_, _| {
                    Ok((datatype.clone(), datatype.extent()))
                })
            }
            Self::Typed(address, counts, displacements, datatypes) => {
                let datatypes = datatypes.read(peers)?;
                // Programs leave the datatypes of empty parts unset.
                listed(
                    address,
                    counts,
                    displacements,
                    peers,
                    &|peer, count| match count {
                        0 => Ok((Datatype::BYTE, 1)),
                        _ => Ok((datatypes[peer].object()?, 1)),
                    },
                )
            }
        }
    }
}

/// `type_and_unit` gives, from a peer and its count, its datatype and the unit of its displacement.
#[inline(never)]
fn listed<B: Part>(
    address: *const c_void,
    counts: Integers,
    displacements: Integers,
    peers: usize,
    type_and_unit: &dyn Fn(usize, usize) -> Result<(Datatype, isize)>,
) -> Result<Parts<B>> {
    let places = counts
        .counts(peers)?
        .into_iter()
        .zip(displacements.signed(peers)?);
    let parts = places.enumerate().map(|(peer, (count, displacement))| {
        let (datatype, unit) = type_and_unit(peer, count)?;
        let offset = match displacement.checked_mul(unit) {
            _ if count == 0 => 0,
            Some(offset) => offset,
            None => {
                return Err(error!(
                    Arg,
                    "displacement {displacement} overflows an address"
                ));
            }
        };
        let address = address.cast::<u8>().cast_mut().wrapping_offset(offset);
        // SAFETY: the standard has the program provide each part, and keep those received apart.
        unsafe { B::from_raw(address, count, datatype) }
    });
    parts.collect::<Result<_>>().map(Parts::listed)
}
