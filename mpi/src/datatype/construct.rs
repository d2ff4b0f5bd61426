//! The constructors of derived types, MPI-5.0 sections 5.1.2, 5.1.7 and 5.1.10.
//!
//! Each is a few steps on a [`TypeMap`].

use super::type_map::{TypeMap, multiply, overflow};
use super::{Darray, Datatype, Derived, Kind, Subarray, fortran};
use crate::{Result, error};
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;

/// How many constructors may be applied on top of one another. Walking and freeing a type are
/// recursive, and this keeps them within a small thread's stack.
pub const MAX_NESTING: usize = 1024;

/// A way to make a type, with its arguments. `old` is the type that it is made of.
///
/// Block lengths count elements of `old`. So do strides and displacements, except in `Struct` and
/// the forms that begin with `H`, where they count bytes.
#[derive(Clone, Debug)]
pub enum Constructor {
    /// The same type map under a new identity.
    Dup { old: Datatype },
    /// An array.
    Contiguous { count: usize, old: Datatype },
    /// Evenly spaced blocks.
    Vector {
        count: usize,
        block_length: usize,
        stride: isize,
        old: Datatype,
    },
    /// Evenly spaced blocks.
    Hvector {
        count: usize,
        block_length: usize,
        stride: isize,
        old: Datatype,
    },
    /// Blocks, each given as a length and a displacement.
    Indexed {
        blocks: Vec<(usize, isize)>,
        old: Datatype,
    },
    /// Blocks, each given as a length and a displacement.
    Hindexed {
        blocks: Vec<(usize, isize)>,
        old: Datatype,
    },
    /// Blocks of one length.
    IndexedBlock {
        block_length: usize,
        displacements: Vec<isize>,
        old: Datatype,
    },
    /// Blocks of one length.
    HindexedBlock {
        block_length: usize,
        displacements: Vec<isize>,
        old: Datatype,
    },
    /// Blocks, each given as a length, a displacement and a type.
    Struct {
        blocks: Vec<(usize, isize, Datatype)>,
    },
    /// A box within an array of several dimensions.
    Subarray { array: Subarray, old: Datatype },
    /// One process's share of a distributed array.
    Darray { array: Darray, old: Datatype },
    /// The same data with other bounds.
    Resized {
        lower_bound: isize,
        extent: isize,
        old: Datatype,
    },
    /// Fortran's `REAL(SELECTED_REAL_KIND(precision, range))`.
    F90Real {
        precision: Option<i32>,
        range: Option<i32>,
    },
    /// Fortran's `COMPLEX(SELECTED_REAL_KIND(precision, range))`.
    F90Complex {
        precision: Option<i32>,
        range: Option<i32>,
    },
    /// Fortran's `INTEGER(SELECTED_INT_KIND(range))`.
    F90Integer { range: i32 },
}

/// Which form of a C constructor was called. `MPI_Type_get_contents` answers in the same form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CountWidth {
    /// Counts were `int`.
    Int,
    /// Counts were `MPI_Count`.
    Large,
}

impl Datatype {
    /// Makes a type. It must be committed before it is used in communication.
    pub fn new(constructor: Constructor) -> Result<Self> {
        Self::with_count_width(constructor, CountWidth::Large)
    }

    /// Like [`new`](Self::new), recording which form of the C call asked for the type.
    pub fn with_count_width(constructor: Constructor, count_width: CountWidth) -> Result<Self> {
        if constructor.is_fortran_kind() {
            return fortran::kind_type(constructor);
        }
        Self::derive(constructor, count_width)
    }

    pub(super) fn derive(constructor: Constructor, count_width: CountWidth) -> Result<Self> {
        let nesting = 1 + constructor
            .old_types()
            .map(Datatype::nesting)
            .max()
            .unwrap_or(0);
        if nesting > MAX_NESTING {
            return Err(error!(
                Type,
                "datatypes may be nested at most {MAX_NESTING} deep; \
                 put more blocks in each constructor call"
            ));
        }
        let TypeMap { shape, layout } = constructor.type_map()?;
        let committed = matches!(&constructor, Constructor::Dup { old } if old.is_committed());
        Ok(Self::from_derived(Derived {
            shape: shape.finished().ok_or_else(overflow)?,
            layout,
            committed: AtomicBool::new(committed),
            uniform: constructor.uniform(),
            nesting,
            constructor,
            count_width,
            labels: Mutex::default(),
        }))
    }

    fn nesting(&self) -> usize {
        match self.kind() {
            Kind::Predefined(_) => 0,
            Kind::Derived(derived) => derived.nesting,
        }
    }
}

/// A constructor's one old type, or else its blocks, as shared or as unique references.
macro_rules! old_or_blocks {
    ($constructor:expr) => {
        match $constructor {
            Constructor::Dup { old }
            | Constructor::Contiguous { old, .. }
            | Constructor::Vector { old, .. }
            | Constructor::Hvector { old, .. }
            | Constructor::Indexed { old, .. }
            | Constructor::Hindexed { old, .. }
            | Constructor::IndexedBlock { old, .. }
            | Constructor::HindexedBlock { old, .. }
            | Constructor::Subarray { old, .. }
            | Constructor::Darray { old, .. }
            | Constructor::Resized { old, .. } => (Some(old), None),
            Constructor::Struct { blocks } => (None, Some(blocks)),
            Constructor::F90Real { .. }
            | Constructor::F90Complex { .. }
            | Constructor::F90Integer { .. } => (None, None),
        }
    };
}

impl Constructor {
    /// The types among the arguments, in order.
    pub fn old_types(&self) -> impl Iterator<Item = &Datatype> {
        let (old, blocks) = old_or_blocks!(self);
        let blocks = blocks.map_or(&[][..], |blocks| &blocks[..]);
        old.into_iter().chain(blocks.iter().map(|(_, _, old)| old))
    }

    pub(super) fn old_types_mut(&mut self) -> impl Iterator<Item = &mut Datatype> {
        let (old, blocks) = old_or_blocks!(self);
        let blocks = blocks.map_or(&mut [][..], |blocks| &mut blocks[..]);
        old.into_iter()
            .chain(blocks.iter_mut().map(|(_, _, old)| old))
    }

    pub(super) fn is_fortran_kind(&self) -> bool {
        matches!(
            self,
            Self::F90Real { .. } | Self::F90Complex { .. } | Self::F90Integer { .. }
        )
    }

    fn uniform(&self) -> Option<Datatype> {
        if self.is_fortran_kind() {
            return fortran::named_equivalent(self).ok();
        }
        let Self::Struct { blocks } = self else {
            return self.old_types().next()?.uniform().cloned();
        };
        let with_data = blocks
            .iter()
            .filter(|(length, _, old)| *length > 0 && old.size() > 0);
        let mut types = with_data.map(|(_, _, old)| old.uniform());
        let first = types.next()??;
        types
            .all(|other| other == Some(first))
            .then(|| first.clone())
    }

    fn type_map(&self) -> Result<TypeMap> {
        let block = |length: usize, old: &Datatype| TypeMap::of(old).repeated(length, old.extent());
        match self {
            Self::Dup { old } => Ok(TypeMap::of(old)),
            Self::Contiguous { count, old } => block(*count, old),
            Self::Vector {
                count,
                block_length,
                stride,
                old,
            } => {
                // The stride of a single or empty block means nothing, so it may be anything.
                let stride = if *count > 1 && *block_length > 0 {
                    *stride
                } else {
                    0
                };
                block(*block_length, old)?.repeated(*count, multiply(stride, old.extent())?)
            }
            Self::Hvector {
                count,
                block_length,
                stride,
                old,
            } => block(*block_length, old)?.repeated(*count, *stride),
            Self::Indexed { blocks, old } => indexed(blocks.iter().copied(), old.extent(), old),
            Self::Hindexed { blocks, old } => indexed(blocks.iter().copied(), 1, old),
            Self::IndexedBlock {
                block_length,
                displacements,
                old,
            } => indexed(
                displacements.iter().map(|&at| (*block_length, at)),
                old.extent(),
                old,
            ),
            Self::HindexedBlock {
                block_length,
                displacements,
                old,
            } => indexed(displacements.iter().map(|&at| (*block_length, at)), 1, old),
            Self::Struct { blocks } => TypeMap::concatenated(
                blocks
                    .iter()
                    .map(|(length, at, old)| block(*length, old)?.shifted(*at)),
            ),
            Self::Subarray { array, old } => array.type_map(old),
            Self::Darray { array, old } => array.type_map(old),
            Self::Resized {
                lower_bound,
                extent,
                old,
            } => TypeMap::of(old).resized(*lower_bound, *extent),
            Self::F90Real { .. } | Self::F90Complex { .. } | Self::F90Integer { .. } => {
                Ok(TypeMap::of(&fortran::named_equivalent(self)?))
            }
        }
    }
}

/// Blocks of `old`, whose displacements count `unit` bytes.
fn indexed(
    blocks: impl Iterator<Item = (usize, isize)>,
    unit: isize,
    old: &Datatype,
) -> Result<TypeMap> {
    let (element, extent) = (TypeMap::of(old), old.extent());
    TypeMap::concatenated(
        blocks
            .filter(|&(length, _)| length > 0)
            .map(|(length, at)| {
                element
                    .clone()
                    .repeated(length, extent)?
                    .shifted(multiply(at, unit)?)
            }),
    )
}
