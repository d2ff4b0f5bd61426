//! The forms of packed data, MPI-5.0 sections 5.2, 5.3 and 14.5.2.
//!
//! The native form is just the packed bytes. `external32` is big-endian and has fixed sizes.

use super::Datatype;
use super::predefined::{Format, Predefined};
use crate::{Result, error};
use std::ops::ControlFlow;

unsafe extern "C" {
    /// Turns a `long double` into an IEEE binary128 in the machine's byte order.
    #[link_name = "muster_long_double_to_quad"]
    safe fn long_double_to_quad(value: &mut [u8; 16]);
    /// The inverse of [`long_double_to_quad`], rounding to nearest.
    #[link_name = "muster_quad_to_long_double"]
    safe fn quad_to_long_double(value: &mut [u8; 16]);
}

/// A form of packed data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Representation {
    /// This machine's, as in messages.
    Native,
    /// The standard's portable one.
    External32,
}

impl Representation {
    /// The exact size of `count` elements in this form.
    pub fn size_of(self, count: usize, datatype: &Datatype) -> Result<usize> {
        let size = match self {
            Self::Native => datatype.size(),
            Self::External32 => datatype.shape().external_size,
        };
        let total = size
            .checked_mul(count)
            .filter(|&total| isize::try_from(total).is_ok());
        total.ok_or_else(|| {
            error!(
                Count,
                "the size of {count} of {datatype:?} does not fit in 63 bits"
            )
        })
    }
}

/// Visits each run of one basic type, with its size in bytes.
pub(crate) fn for_each_run<B>(
    count: usize,
    datatype: &Datatype,
    visit: &mut dyn FnMut(&Predefined, usize) -> ControlFlow<B>,
) -> ControlFlow<B> {
    match datatype.uniform().and_then(Datatype::row) {
        _ if datatype.size() == 0 => ControlFlow::Continue(()),
        Some(row) if row.members().is_none() => visit(row, count * datatype.size()),
        _ => (0..count).try_for_each(|_| {
            datatype.for_each_member(|count, member| for_each_run(count, member, visit))
        }),
    }
}

pub(crate) fn external_scalar_size(row: &Predefined) -> usize {
    row.scalar_size() * usize::from(row.external_size) / usize::from(row.size)
}

/// The byte that extends a big-endian integer to the left.
fn extension(row: &Predefined, big_endian: &[u8]) -> u8 {
    if row.format == Format::Signed && big_endian[0] >= 0x80 {
        0xff
    } else {
        0
    }
}

fn swap_if_little_endian(number: &mut [u8]) {
    if cfg!(target_endian = "little") {
        number.reverse();
    }
}

pub(crate) fn export(row: &Predefined, number: &mut [u8], external: &mut [u8]) -> Result<()> {
    if let (Format::LongDouble, Some(number)) = (row.format, number.as_mut_array()) {
        long_double_to_quad(number);
    }
    swap_if_little_endian(number);
    let (dropped, kept) = number.split_at(number.len() - external.len());
    if dropped.iter().any(|&byte| byte != extension(row, kept)) {
        return Err(error!(
            Conversion,
            "a value does not fit in the {} bytes that external32 gives its type; \
             use a type of fixed width, such as MPI_INT64_T",
            kept.len()
        ));
    }
    external.copy_from_slice(kept);
    Ok(())
}

pub(crate) fn import(row: &Predefined, external: &[u8], number: &mut [u8]) {
    let (added, kept) = number.split_at_mut(number.len() - external.len());
    added.fill(extension(row, external));
    kept.copy_from_slice(external);
    swap_if_little_endian(number);
    if let (Format::LongDouble, Some(number)) = (row.format, number.as_mut_array()) {
        quad_to_long_double(number);
    }
}
