//! Parts of arrays of several dimensions, MPI-5.0 sections 5.1.3 and 5.1.4.

use super::type_map::{TypeMap, multiply};
use super::{Datatype, MAX_NESTING};
use crate::{Result, error};

/// Which index of an array varies fastest in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// The last.
    C,
    /// The first.
    Fortran,
}

/// A box within an array.
#[derive(Clone, Debug)]
pub struct Subarray {
    /// At least one.
    pub dimensions: Vec<SubarrayDimension>,
    /// How the whole array is stored.
    pub order: Order,
}

/// One dimension of a [`Subarray`], in elements.
#[derive(Clone, Copy, Debug)]
pub struct SubarrayDimension {
    /// The length of the whole array.
    pub size: usize,
    /// The length of the box.
    pub subsize: usize,
    /// Where the box begins, from 0.
    pub start: usize,
}

/// The share that one process of a grid has of an array.
#[derive(Clone, Debug)]
pub struct Darray {
    /// The number of processes in the grid.
    pub size: usize,
    /// The process's place in the grid, which is always numbered in C order.
    pub rank: usize,
    /// At least one.
    pub dimensions: Vec<DarrayDimension>,
    /// How the whole array is stored.
    pub order: Order,
}

/// One dimension of a [`Darray`].
#[derive(Clone, Copy, Debug)]
pub struct DarrayDimension {
    /// The length of the whole array, in elements.
    pub size: usize,
    /// How the elements are dealt out.
    pub distribution: Distribution,
    /// The number of elements dealt at a time; `None` asks for the distribution's default.
    pub block_length: Option<i32>,
    /// The length of the grid of processes.
    pub processes: usize,
}

/// How one dimension of an array is dealt out to processes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distribution {
    /// Not at all.
    None,
    /// One block to each.
    Block,
    /// Blocks to each in turn.
    Cyclic,
}

impl Subarray {
    pub(super) fn type_map(&self, old: &Datatype) -> Result<TypeMap> {
        let sizes = self.dimensions.iter().map(|dimension| dimension.size);
        select(sizes.collect(), self.order, old, |index, inner, step| {
            let SubarrayDimension {
                size,
                subsize,
                start,
            } = self.dimensions[index];
            if subsize > size || start > size - subsize {
                return Err(error!(
                    Arg,
                    "dimension {index} has {size} elements, too few for {subsize} from position {start}"
                ));
            }
            inner
                .repeated(subsize, step)?
                .shifted(multiply(start, step)?)
        })
    }
}

impl Darray {
    pub(super) fn type_map(&self, old: &Datatype) -> Result<TypeMap> {
        let coordinates = self.coordinates()?;
        let sizes = self.dimensions.iter().map(|dimension| dimension.size);
        select(sizes.collect(), self.order, old, |index, inner, step| {
            let dimension = &self.dimensions[index];
            // In 128 bits these products cannot overflow; what is left of them below is within `size`.
            let size = dimension.size as u128;
            let block = dimension.effective_block_length(index)? as u128;
            let cycle = block * dimension.processes as u128;
            let first = size.min(block * coordinates[index] as u128);
            let (cycles, rest) = ((size - first) / cycle, (size - first) % cycle);
            let (whole, partial) = if rest >= block {
                (cycles + 1, 0)
            } else {
                (cycles, rest)
            };
            let offset = |elements: u128| multiply(elements.min(size), step);
            let blocks = inner.clone().repeated(block.min(size) as usize, step)?;
            TypeMap::concatenated([
                blocks
                    .repeated(whole as usize, offset(cycle)?)?
                    .shifted(offset(first)?),
                inner
                    .repeated(partial as usize, step)?
                    .shifted(offset(first + whole * cycle)?),
            ])
        })
    }

    fn coordinates(&self) -> Result<Vec<usize>> {
        let Self { size, rank, .. } = *self;
        let grid: Vec<usize> = self
            .dimensions
            .iter()
            .map(|dimension| dimension.processes)
            .collect();
        if grid
            .iter()
            .try_fold(1, |product: usize, &length| product.checked_mul(length))
            != Some(size)
        {
            return Err(error!(
                Arg,
                "a grid of {grid:?} does not have {size} processes"
            ));
        }
        if rank >= size {
            return Err(error!(Rank, "rank {rank} is not in 0..{size}"));
        }
        let mut below = size;
        let coordinate = |&length: &usize| {
            below /= length;
            rank / below % length
        };
        Ok(grid.iter().map(coordinate).collect())
    }
}

impl DarrayDimension {
    fn effective_block_length(&self, index: usize) -> Result<usize> {
        let Self {
            size, processes, ..
        } = *self;
        let least_block = size.div_ceil(processes).max(1);
        match (self.distribution, self.block_length) {
            (Distribution::None, _) => Ok(size.max(1)),
            (Distribution::Block, None) => Ok(least_block),
            (Distribution::Cyclic, None) => Ok(1),
            (_, Some(length @ ..=0)) => Err(error!(
                Arg,
                "the block length of dimension {index} is {length}; \
                 it must be positive or MPI_DISTRIBUTE_DFLT_DARG"
            )),
            (Distribution::Block, Some(length)) if (length as usize) < least_block => Err(error!(
                Arg,
                "{processes} blocks of {length} do not cover the {size} elements of dimension {index}; \
                 make them at least {least_block} long"
            )),
            (_, Some(length)) => Ok(length as usize),
        }
    }
}

/// Builds a part of an array from the fastest dimension outwards. `along` gets a dimension's index,
/// the part chosen so far and the dimension's step in bytes. The result spans the whole array.
fn select(
    sizes: Vec<usize>,
    order: Order,
    old: &Datatype,
    along: impl Fn(usize, TypeMap, isize) -> Result<TypeMap>,
) -> Result<TypeMap> {
    let count = sizes.len();
    if !(1..=MAX_NESTING).contains(&count) {
        return Err(error!(
            Arg,
            "an array has 1 to {MAX_NESTING} dimensions, not {count}"
        ));
    }
    let (mut part, mut step) = (TypeMap::of(old), old.extent());
    for position in 0..count {
        let index = if order == Order::C {
            count - 1 - position
        } else {
            position
        };
        part = along(index, part, step)?;
        step = multiply(sizes[index], step)?;
    }
    part.resized(0, step)
}
