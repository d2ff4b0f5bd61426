//! The steps that every constructor is made of: repeat, shift, concatenate, resize.

use super::layout::{Layout, Sequence};
use super::shape::Shape;
use super::{Datatype, Kind};
use crate::{Error, Result, error};

/// A type map under construction. The shape goes first in each step: it finds any overflow.
/// The larger steps are not inlined, because every constructor would get its own copy.
#[derive(Clone)]
pub(super) struct TypeMap {
    pub shape: Shape,
    pub layout: Layout,
}

impl TypeMap {
    #[inline(never)]
    pub fn of(datatype: &Datatype) -> Self {
        let layout = match datatype.kind() {
            Kind::Predefined(row) => Layout::of_predefined(row),
            Kind::Derived(derived) => derived.layout.clone(),
        };
        Self {
            shape: datatype.shape(),
            layout,
        }
    }

    #[inline(never)]
    pub fn repeated(self, count: usize, stride: isize) -> Result<Self> {
        let shape = self.shape.repeated(count, stride).ok_or_else(overflow)?;
        Ok(Self {
            shape,
            layout: self.layout.repeated(count, stride),
        })
    }

    pub fn shifted(self, offset: isize) -> Result<Self> {
        let shape = self.shape.shifted(offset).ok_or_else(overflow)?;
        Ok(Self {
            shape,
            layout: self.layout.shifted(offset),
        })
    }

    pub fn resized(self, lower_bound: isize, extent: isize) -> Result<Self> {
        let shape = self
            .shape
            .resized(lower_bound, extent)
            .ok_or_else(overflow)?;
        Ok(Self { shape, ..self })
    }

    pub fn concatenated(parts: impl IntoIterator<Item = Result<Self>>) -> Result<Self> {
        let (mut shape, mut sequence) = (Shape::EMPTY, Sequence::default());
        for part in parts {
            let part = part?;
            shape = shape.joined(part.shape).ok_or_else(overflow)?;
            sequence.push(part.layout);
        }
        Ok(Self {
            shape,
            layout: sequence.finish(),
        })
    }
}

pub(super) fn multiply(count: impl TryInto<isize>, bytes: isize) -> Result<isize> {
    let product = count
        .try_into()
        .ok()
        .and_then(|count| count.checked_mul(bytes));
    product.ok_or_else(overflow)
}

pub(super) fn overflow() -> Error {
    error!(
        Count,
        "the datatype's size, extent or a displacement would not fit in 63 bits; \
         check the counts, strides and displacements"
    )
}
