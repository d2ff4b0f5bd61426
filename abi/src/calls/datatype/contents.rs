//! Decoding a datatype into the arguments that made it (MPI-5.0 section 5.1.13).

use muster::datatype::{Constructor, CountWidth, Darray, Distribution, Order, Subarray};
use muster::{Datatype, Result, error};

use crate::args::{Out, OutArray, OutCount};
use crate::c::{self, MPI_Datatype};

pub(crate) fn type_get_envelope(
    datatype: &Datatype,
    num_integers: OutCount,
    num_addresses: OutCount,
    num_large_counts: Option<OutCount>,
    num_datatypes: OutCount,
    combiner: Out<i32>,
) -> Result<()> {
    let (kind, contents) = decode(datatype, num_large_counts.is_some())?;
    num_integers.set(contents.integers.len())?;
    num_addresses.set(contents.addresses.len())?;
    if let Some(num_large_counts) = num_large_counts {
        num_large_counts.set(contents.large_counts.len())?;
    }
    num_datatypes.set(contents.datatypes.len())?;
    combiner.set(kind);
    Ok(())
}

pub(crate) fn type_get_contents(
    datatype: &Datatype,
    array_of_integers: OutArray<i32>,
    array_of_addresses: OutArray<isize>,
    array_of_large_counts: Option<OutArray<i64>>,
    array_of_datatypes: OutArray<MPI_Datatype>,
) -> Result<()> {
    let (combiner, contents) = decode(datatype, array_of_large_counts.is_some())?;
    if combiner == c::MPI_COMBINER_NAMED {
        return Err(error!(
            Type,
            "{datatype:?} is a named type, so it has no contents"
        ));
    }
    for (name, room, needed) in [
        (
            "max_integers",
            array_of_integers.len(),
            contents.integers.len(),
        ),
        (
            "max_addresses",
            array_of_addresses.len(),
            contents.addresses.len(),
        ),
        (
            "max_large_counts",
            array_of_large_counts.map_or(0, OutArray::len),
            contents.large_counts.len(),
        ),
        (
            "max_datatypes",
            array_of_datatypes.len(),
            contents.datatypes.len(),
        ),
    ] {
        if room < needed {
            return Err(error!(
                Arg,
                "`{name}` is {room}, but must be at least {needed} for this datatype"
            ));
        }
    }
    array_of_integers.fill(contents.integers);
    array_of_addresses.fill(contents.addresses);
    if let Some(array) = array_of_large_counts {
        array.fill(contents.large_counts);
    }
    let mut datatypes = contents.datatypes.into_iter().enumerate();
    datatypes.try_for_each(|(index, old)| array_of_datatypes.at(index).create(old.clone()))
}

/// The combiner and the arguments, for a caller that may have no room for large counts.
fn decode(datatype: &Datatype, takes_large_counts: bool) -> Result<(i32, Contents<'_>)> {
    let Some((constructor, width)) = datatype.constructor() else {
        return Ok((c::MPI_COMBINER_NAMED, Contents::default()));
    };
    let mut contents = Contents {
        is_large: width == CountWidth::Large,
        datatypes: constructor.old_types().collect(),
        ..Contents::default()
    };
    let combiner = contents.add_arguments(constructor);
    if !takes_large_counts && !contents.large_counts.is_empty() {
        return Err(error!(
            Type,
            "the datatype was made by a _c constructor; use this call's _c form"
        ));
    }
    Ok((combiner, contents))
}

/// Arguments, sorted by their C types. Each came from that type, so the casts lose nothing.
#[derive(Default)]
struct Contents<'a> {
    is_large: bool,
    integers: Vec<i32>,
    addresses: Vec<isize>,
    large_counts: Vec<i64>,
    datatypes: Vec<&'a Datatype>,
}

impl Contents<'_> {
    /// Adds the numbers in the order of the C call, and gives the combiner.
    fn add_arguments(&mut self, constructor: &Constructor) -> i32 {
        match *constructor {
            Constructor::Dup { .. } => c::MPI_COMBINER_DUP,
            Constructor::Contiguous { count, .. } => {
                self.counts([count]);
                c::MPI_COMBINER_CONTIGUOUS
            }
            Constructor::Vector {
                count,
                block_length,
                stride,
                ..
            } => {
                self.counts([count, block_length]).strides([stride]);
                c::MPI_COMBINER_VECTOR
            }
            Constructor::Hvector {
                count,
                block_length,
                stride,
                ..
            } => {
                self.counts([count, block_length]).bytes([stride]);
                c::MPI_COMBINER_HVECTOR
            }
            Constructor::Indexed { ref blocks, .. } => {
                self.counts([blocks.len()])
                    .counts(blocks.iter().map(|block| block.0));
                self.strides(blocks.iter().map(|block| block.1));
                c::MPI_COMBINER_INDEXED
            }
            Constructor::Hindexed { ref blocks, .. } => {
                self.counts([blocks.len()])
                    .counts(blocks.iter().map(|block| block.0));
                self.bytes(blocks.iter().map(|block| block.1));
                c::MPI_COMBINER_HINDEXED
            }
            Constructor::IndexedBlock {
                block_length,
                ref displacements,
                ..
            } => {
                self.counts([displacements.len(), block_length])
                    .strides(displacements.iter().copied());
                c::MPI_COMBINER_INDEXED_BLOCK
            }
            Constructor::HindexedBlock {
                block_length,
                ref displacements,
                ..
            } => {
                self.counts([displacements.len(), block_length])
                    .bytes(displacements.iter().copied());
                c::MPI_COMBINER_HINDEXED_BLOCK
            }
            Constructor::Struct { ref blocks } => {
                self.counts([blocks.len()])
                    .counts(blocks.iter().map(|block| block.0));
                self.bytes(blocks.iter().map(|block| block.1));
                c::MPI_COMBINER_STRUCT
            }
            Constructor::Subarray { ref array, .. } => {
                self.subarray(array);
                c::MPI_COMBINER_SUBARRAY
            }
            Constructor::Darray { ref array, .. } => {
                self.darray(array);
                c::MPI_COMBINER_DARRAY
            }
            Constructor::Resized {
                lower_bound,
                extent,
                ..
            } => {
                self.bytes([lower_bound, extent]);
                c::MPI_COMBINER_RESIZED
            }
            Constructor::F90Real { precision, range } => {
                self.integers.extend([precision, range].map(or_undefined));
                c::MPI_COMBINER_F90_REAL
            }
            Constructor::F90Complex { precision, range } => {
                self.integers.extend([precision, range].map(or_undefined));
                c::MPI_COMBINER_F90_COMPLEX
            }
            Constructor::F90Integer { range } => {
                self.integers.push(range);
                c::MPI_COMBINER_F90_INTEGER
            }
        }
    }

    fn subarray(&mut self, Subarray { dimensions, order }: &Subarray) {
        self.integers.push(dimensions.len() as i32);
        self.counts(dimensions.iter().map(|dimension| dimension.size));
        self.counts(dimensions.iter().map(|dimension| dimension.subsize));
        self.counts(dimensions.iter().map(|dimension| dimension.start));
        self.order(*order);
    }

    fn darray(&mut self, array: &Darray) {
        let dimensions = || array.dimensions.iter();
        self.integers
            .extend([array.size, array.rank, dimensions().len()].map(|value| value as i32));
        self.counts(dimensions().map(|dimension| dimension.size));
        self.integers
            .extend(dimensions().map(|dimension| match dimension.distribution {
                Distribution::None => c::MPI_DISTRIBUTE_NONE,
                Distribution::Block => c::MPI_DISTRIBUTE_BLOCK,
                Distribution::Cyclic => c::MPI_DISTRIBUTE_CYCLIC,
            }));
        let lengths = dimensions().map(|dimension| dimension.block_length);
        self.integers
            .extend(lengths.map(|length| length.unwrap_or(c::MPI_DISTRIBUTE_DFLT_DARG)));
        self.integers
            .extend(dimensions().map(|dimension| dimension.processes as i32));
        self.order(array.order);
    }

    fn order(&mut self, order: Order) {
        self.integers.push(match order {
            Order::C => c::MPI_ORDER_C,
            Order::Fortran => c::MPI_ORDER_FORTRAN,
        });
    }

    fn counts(&mut self, values: impl IntoIterator<Item = usize>) -> &mut Self {
        self.strides(values.into_iter().map(|value| value as isize));
        self
    }

    /// Numbers that are `int`s in the plain form of the call.
    fn strides(&mut self, values: impl IntoIterator<Item = isize>) {
        if self.is_large {
            self.bytes(values);
        } else {
            self.integers
                .extend(values.into_iter().map(|value| value as i32));
        }
    }

    /// Numbers that are `MPI_Aint`s in the plain form of the call.
    fn bytes(&mut self, values: impl IntoIterator<Item = isize>) {
        if self.is_large {
            self.large_counts
                .extend(values.into_iter().map(|value| value as i64));
        } else {
            self.addresses.extend(values);
        }
    }
}

fn or_undefined(value: Option<i32>) -> i32 {
    value.unwrap_or(c::MPI_UNDEFINED)
}
