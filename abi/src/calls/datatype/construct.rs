//! The constructors of derived datatypes (MPI-5.0 sections 5.1.2 to 5.1.4, 5.1.7 and 19.1.9).

use muster::datatype::{
    Constructor, CountWidth, Darray, DarrayDimension, Distribution, Order, Subarray,
    SubarrayDimension,
};
use muster::{Datatype, Result, error};

use crate::args::{FromC, Label, Out};
use crate::c::{self, MPI_Datatype};
use crate::calls::attribute::copy_type_attributes;

/// An argument, and the form of the call as told by its C type.
pub(crate) struct Formed<T>(T, CountWidth);

macro_rules! forms {
    ($($raw:ty => $width:ident;)*) => {$(
        impl<T: FromC<$raw>> FromC<$raw> for Formed<T> {
            unsafe fn from_c(raw: $raw, label: Label) -> Result<Self> {
                // SAFETY: the contract is the same.
                Ok(Self(unsafe { T::from_c(raw, label) }?, CountWidth::$width))
            }
        }
    )*};
}

forms! {
    i32 => Int;
    isize => Int;
    (*const i32, usize) => Int;
    i64 => Large;
    (*const i64, usize) => Large;
}

fn create(newtype: Out<MPI_Datatype>, width: CountWidth, constructor: Constructor) -> Result<()> {
    newtype.create(Datatype::with_count_width(constructor, width)?)
}

pub(crate) fn type_dup(oldtype: MPI_Datatype, newtype: Out<MPI_Datatype>) -> Result<()> {
    let old = oldtype.object()?;
    let duplicate = Datatype::new(Constructor::Dup { old: old.clone() })?;
    copy_type_attributes(&old, &duplicate).inspect_err(|_| newtype.set(MPI_Datatype::NULL))?;
    newtype.create(duplicate)
}

pub(crate) fn type_contiguous(
    count: Formed<usize>,
    oldtype: MPI_Datatype,
    newtype: Out<MPI_Datatype>,
) -> Result<()> {
    let (Formed(count, width), old) = (count, oldtype.object()?);
    create(newtype, width, Constructor::Contiguous { count, old })
}

pub(crate) fn type_vector(
    count: Formed<usize>,
    blocklength: usize,
    stride: isize,
    oldtype: MPI_Datatype,
    newtype: Out<MPI_Datatype>,
) -> Result<()> {
    let (Formed(count, width), block_length, old) = (count, blocklength, oldtype.object()?);
    create(
        newtype,
        width,
        Constructor::Vector {
            count,
            block_length,
            stride,
            old,
        },
    )
}

pub(crate) fn type_create_hvector(
    count: Formed<usize>,
    blocklength: usize,
    stride: isize,
    oldtype: MPI_Datatype,
    newtype: Out<MPI_Datatype>,
) -> Result<()> {
    let (Formed(count, width), block_length, old) = (count, blocklength, oldtype.object()?);
    create(
        newtype,
        width,
        Constructor::Hvector {
            count,
            block_length,
            stride,
            old,
        },
    )
}

pub(crate) use type_create_hvector as type_hvector;

pub(crate) fn type_indexed(
    array_of_blocklengths: Formed<Vec<usize>>,
    array_of_displacements: Vec<isize>,
    oldtype: MPI_Datatype,
    newtype: Out<MPI_Datatype>,
) -> Result<()> {
    let (Formed(lengths, width), old) = (array_of_blocklengths, oldtype.object()?);
    let blocks = lengths.into_iter().zip(array_of_displacements).collect();
    create(newtype, width, Constructor::Indexed { blocks, old })
}

pub(crate) fn type_create_hindexed(
    array_of_blocklengths: Formed<Vec<usize>>,
    array_of_displacements: Vec<isize>,
    oldtype: MPI_Datatype,
    newtype: Out<MPI_Datatype>,
) -> Result<()> {
    let (Formed(lengths, width), old) = (array_of_blocklengths, oldtype.object()?);
    let blocks = lengths.into_iter().zip(array_of_displacements).collect();
    create(newtype, width, Constructor::Hindexed { blocks, old })
}

pub(crate) use type_create_hindexed as type_hindexed;

pub(crate) fn type_create_indexed_block(
    blocklength: Formed<usize>,
    array_of_displacements: Vec<isize>,
    oldtype: MPI_Datatype,
    newtype: Out<MPI_Datatype>,
) -> Result<()> {
    let (Formed(block_length, width), displacements, old) =
        (blocklength, array_of_displacements, oldtype.object()?);
    create(
        newtype,
        width,
        Constructor::IndexedBlock {
            block_length,
            displacements,
            old,
        },
    )
}

pub(crate) fn type_create_hindexed_block(
    blocklength: Formed<usize>,
    array_of_displacements: Vec<isize>,
    oldtype: MPI_Datatype,
    newtype: Out<MPI_Datatype>,
) -> Result<()> {
    let (Formed(block_length, width), displacements, old) =
        (blocklength, array_of_displacements, oldtype.object()?);
    create(
        newtype,
        width,
        Constructor::HindexedBlock {
            block_length,
            displacements,
            old,
        },
    )
}

pub(crate) fn type_create_struct(
    array_of_blocklengths: Formed<Vec<usize>>,
    array_of_displacements: Vec<isize>,
    array_of_types: &[MPI_Datatype],
    newtype: Out<MPI_Datatype>,
) -> Result<()> {
    let Formed(lengths, width) = array_of_blocklengths;
    let block = |index: usize| {
        Ok((
            lengths[index],
            array_of_displacements[index],
            array_of_types[index].object()?,
        ))
    };
    let blocks = (0..lengths.len()).map(block).collect::<Result<_>>()?;
    create(newtype, width, Constructor::Struct { blocks })
}

pub(crate) use type_create_struct as type_struct;

pub(crate) fn type_create_resized(
    oldtype: MPI_Datatype,
    lb: Formed<isize>,
    extent: isize,
    newtype: Out<MPI_Datatype>,
) -> Result<()> {
    let (Formed(lower_bound, width), old) = (lb, oldtype.object()?);
    create(
        newtype,
        width,
        Constructor::Resized {
            lower_bound,
            extent,
            old,
        },
    )
}

pub(crate) fn type_create_subarray(
    array_of_sizes: Formed<Vec<usize>>,
    array_of_subsizes: Vec<usize>,
    array_of_starts: Vec<usize>,
    order: i32,
    oldtype: MPI_Datatype,
    newtype: Out<MPI_Datatype>,
) -> Result<()> {
    let (Formed(sizes, width), old) = (array_of_sizes, oldtype.object()?);
    let dimension = |index: usize| SubarrayDimension {
        size: sizes[index],
        subsize: array_of_subsizes[index],
        start: array_of_starts[index],
    };
    let array = Subarray {
        dimensions: (0..sizes.len()).map(dimension).collect(),
        order: storage_order(order)?,
    };
    create(newtype, width, Constructor::Subarray { array, old })
}

pub(crate) fn type_create_darray(
    size: usize,
    rank: usize,
    array_of_gsizes: Formed<Vec<usize>>,
    array_of_distribs: &[i32],
    array_of_dargs: &[i32],
    array_of_psizes: Vec<usize>,
    order: i32,
    oldtype: MPI_Datatype,
    newtype: Out<MPI_Datatype>,
) -> Result<()> {
    let (Formed(sizes, width), old) = (array_of_gsizes, oldtype.object()?);
    let dimension = |index: usize| {
        Ok(DarrayDimension {
            size: sizes[index],
            distribution: distribution(array_of_distribs[index])?,
            block_length: Some(array_of_dargs[index])
                .filter(|&length| length != c::MPI_DISTRIBUTE_DFLT_DARG),
            processes: array_of_psizes[index],
        })
    };
    let dimensions = (0..sizes.len()).map(dimension).collect::<Result<_>>()?;
    let array = Darray {
        size,
        rank,
        dimensions,
        order: storage_order(order)?,
    };
    create(newtype, width, Constructor::Darray { array, old })
}

fn storage_order(order: i32) -> Result<Order> {
    match order {
        c::MPI_ORDER_C => Ok(Order::C),
        c::MPI_ORDER_FORTRAN => Ok(Order::Fortran),
        _ => Err(error!(
            Arg,
            "{order} is neither MPI_ORDER_C nor MPI_ORDER_FORTRAN"
        )),
    }
}

fn distribution(distribution: i32) -> Result<Distribution> {
    match distribution {
        c::MPI_DISTRIBUTE_NONE => Ok(Distribution::None),
        c::MPI_DISTRIBUTE_BLOCK => Ok(Distribution::Block),
        c::MPI_DISTRIBUTE_CYCLIC => Ok(Distribution::Cyclic),
        _ => Err(error!(
            Arg,
            "{distribution} is not MPI_DISTRIBUTE_NONE, _BLOCK or _CYCLIC"
        )),
    }
}

pub(crate) fn type_create_f90_real(p: i32, r: i32, newtype: Out<MPI_Datatype>) -> Result<()> {
    let (precision, range) = (defined(p), defined(r));
    create(
        newtype,
        CountWidth::Int,
        Constructor::F90Real { precision, range },
    )
}

pub(crate) fn type_create_f90_complex(p: i32, r: i32, newtype: Out<MPI_Datatype>) -> Result<()> {
    let (precision, range) = (defined(p), defined(r));
    create(
        newtype,
        CountWidth::Int,
        Constructor::F90Complex { precision, range },
    )
}

pub(crate) fn type_create_f90_integer(r: i32, newtype: Out<MPI_Datatype>) -> Result<()> {
    create(
        newtype,
        CountWidth::Int,
        Constructor::F90Integer { range: r },
    )
}

fn defined(value: i32) -> Option<i32> {
    (value != c::MPI_UNDEFINED).then_some(value)
}
