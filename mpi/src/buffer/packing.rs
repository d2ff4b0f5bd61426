//! Explicit packing, MPI-5.0 sections 5.2 and 5.3.
//!
//! For `external32`, data is packed natively, a piece at a time, and each number in the piece is
//! then converted.

use std::ops::ControlFlow;

use super::{RecvBuffer, SendBuffer};
use crate::datatype::predefined::Predefined;
use crate::datatype::representation::{export, external_scalar_size, for_each_run, import};
use crate::datatype::{Datatype, Representation};
use crate::{Result, error};

/// A multiple of every basic type's size.
const STAGE_BYTES: usize = 4096;

impl Representation {
    /// Packs all of `source` at the start of `into`, and tells how many bytes that took.
    pub fn pack(self, source: &SendBuffer<'_>, into: &mut [u8]) -> Result<usize> {
        let (size, room) = (self.size_of(source.count(), source.datatype())?, into.len());
        let mut into = into.get_mut(..size).ok_or_else(|| {
            error!(
                Truncate,
                "{size} packed bytes do not fit in the {room} that are left; enlarge the buffer"
            )
        })?;
        if self == Self::Native {
            source.pack(0, into);
            return Ok(size);
        }
        for_each_piece(source.count(), source.datatype(), |row, offset, stage| {
            source.pack(offset, stage);
            stage
                .chunks_exact_mut(row.scalar_size())
                .try_for_each(|number| {
                    let external = into.split_off_mut(..external_scalar_size(row));
                    export(row, number, external.expect("the size was checked"))
                })
        })?;
        Ok(size)
    }

    /// Fills all of `target` from the start of `from`, and tells how many bytes that took.
    pub fn unpack(self, from: &[u8], target: &mut RecvBuffer<'_>) -> Result<usize> {
        let size = self.size_of(target.count(), target.datatype())?;
        let mut from = from.get(..size).ok_or_else(|| {
            error!(
                Truncate,
                "{size} packed bytes are wanted, but only {} are left",
                from.len()
            )
        })?;
        if self == Self::Native {
            target.unpack(0, from);
            return Ok(size);
        }
        for_each_piece(
            target.count(),
            &target.datatype().clone(),
            |row, offset, stage| {
                for number in stage.chunks_exact_mut(row.scalar_size()) {
                    let external = from.split_off(..external_scalar_size(row));
                    import(row, external.expect("the size was checked"), number);
                }
                target.unpack(offset, stage);
                Ok(())
            },
        )?;
        Ok(size)
    }
}

/// Cuts the packed bytes of an array into pieces of one basic type. `visit` gets that type, the
/// piece's offset, and memory of the piece's size.
fn for_each_piece(
    count: usize,
    datatype: &Datatype,
    mut visit: impl FnMut(&Predefined, usize, &mut [u8]) -> Result<()>,
) -> Result<()> {
    let (mut stage, mut offset) = ([0; STAGE_BYTES], 0);
    let flow = for_each_run(count, datatype, &mut |row, bytes| {
        let end = offset + bytes;
        while offset < end {
            let len = STAGE_BYTES.min(end - offset);
            if let Err(error) = visit(row, offset, &mut stage[..len]) {
                return ControlFlow::Break(error);
            }
            offset += len;
        }
        ControlFlow::Continue(())
    });
    flow.break_value().map_or(Ok(()), Err)
}
