//! Datatypes, MPI-5.0 chapter 5.
//!
//! A predefined type is a row of a table (`predefined`). A derived type keeps the [`Constructor`]
//! that made it, and two things computed from that at once: its `shape` (size, bounds, alignment)
//! and its `layout`, the simplest tree that says where its bytes lie. `copy` walks that tree to
//! pack and unpack. `signature` answers what needs the types of the elements, not their places.
//! Time and memory grow with the constructor's arguments, never with the number of elements.

mod array;
mod construct;
mod copy;
pub(crate) mod encoding;
mod fingerprint;
mod fortran;
mod handle;
mod label;
mod layout;
pub(crate) mod predefined;
pub(crate) mod representation;
pub(crate) mod runs;
mod shape;
mod signature;
mod stripes;
mod type_map;

pub use array::{Darray, DarrayDimension, Distribution, Order, Subarray, SubarrayDimension};
pub use construct::{Constructor, CountWidth, MAX_NESTING};
pub(crate) use copy::{Pack, Unpack, transfer};
pub use fortran::TypeClass;
pub use handle::Datatype;
pub use representation::Representation;
pub(crate) use stripes::Stripe;

use handle::Kind;
use label::Labels;
use layout::Layout;
use predefined::Predefined;
use shape::Shape;
use std::fmt;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

/// Everything about a type that a constructor made.
struct Derived {
    shape: Shape,
    layout: Layout,
    committed: AtomicBool,
    /// The predefined type that all the data has, if there is just one.
    uniform: Option<Datatype>,
    /// The number of constructors on the longest way down to a predefined type.
    nesting: usize,
    constructor: Constructor,
    count_width: CountWidth,
    labels: Mutex<Labels>,
}

impl Datatype {
    /// The number of bytes of data in one element.
    #[inline]
    pub fn size(&self) -> usize {
        match self.kind() {
            Kind::Predefined(row) => row.size.into(),
            Kind::Derived(derived) => derived.shape.size,
        }
    }

    /// Where an element begins, for the purpose of placing the next one.
    pub fn lower_bound(&self) -> isize {
        self.shape().bounds.low
    }

    /// The distance in bytes from one element of an array to the next. It may be negative.
    #[inline]
    pub fn extent(&self) -> isize {
        match self.gapless_size() {
            Some(size) => size as isize,
            None => self.shape().extent(),
        }
    }

    /// The offset of the lowest byte of data.
    #[inline]
    pub fn true_lower_bound(&self) -> isize {
        match self.kind() {
            Kind::Predefined(_) => 0,
            Kind::Derived(derived) => derived.shape.data.low,
        }
    }

    /// The distance from the lowest byte of data to the end of the highest.
    pub fn true_extent(&self) -> isize {
        let data = self.shape().data;
        data.high - data.low
    }

    /// Allows the type to be used in communication.
    pub fn commit(&self) {
        if let Kind::Derived(derived) = self.kind() {
            derived.committed.store(true, Ordering::Relaxed);
        }
    }

    /// Whether the type may be used in communication. Predefined types always may.
    #[inline]
    pub fn is_committed(&self) -> bool {
        match self.kind() {
            Kind::Predefined(_) => true,
            Kind::Derived(derived) => derived.committed.load(Ordering::Relaxed),
        }
    }

    /// How the type was made. A named predefined type has no constructor.
    pub fn constructor(&self) -> Option<(&Constructor, CountWidth)> {
        match self.kind() {
            Kind::Predefined(_) => None,
            Kind::Derived(derived) => Some((&derived.constructor, derived.count_width)),
        }
    }

    /// Whether the library owns the type: it is a named one, or stands for a Fortran kind.
    pub fn is_predefined(&self) -> bool {
        self.constructor()
            .is_none_or(|(constructor, _)| constructor.is_fortran_kind())
    }

    /// The named pair of a value and an index for `MINLOC` and `MAXLOC`, if there is one.
    pub fn value_index(value: &Datatype, index: &Datatype) -> Option<Datatype> {
        predefined::all().find(|pair| {
            let members = pair.row().and_then(Predefined::members);
            members.is_some_and(|members| members[0] == *value && members[1] == *index)
        })
    }

    /// The table's row for a named type.
    #[inline]
    pub(crate) fn row(&self) -> Option<&'static Predefined> {
        match self.kind() {
            Kind::Predefined(row) => Some(row),
            Kind::Derived(_) => None,
        }
    }

    /// The named type that all the data has, if there is just one.
    pub(crate) fn uniform(&self) -> Option<&Datatype> {
        match self.kind() {
            Kind::Predefined(_) => Some(self),
            Kind::Derived(derived) => derived.uniform.as_ref(),
        }
    }

    /// Whether `count` elements are one run of bytes, in the order in which they are packed.
    pub(crate) fn is_contiguous(&self, count: usize) -> bool {
        let shape = self.shape();
        let is_dense = match self.kind() {
            Kind::Predefined(row) => row.true_extent() == shape.size,
            Kind::Derived(derived) => derived.layout.is_dense(),
        };
        count == 0
            || shape.size == 0
            || is_dense && (count == 1 || shape.extent() == shape.size as isize)
    }

    /// The offsets between which the data of `count` elements lies, unless they overflow.
    pub(crate) fn data_range(&self, count: usize) -> Option<Range<isize>> {
        let shape = self.shape();
        let data = shape.repeated(count, shape.extent())?.data;
        Some(data.low..data.high)
    }

    fn shape(&self) -> Shape {
        match self.kind() {
            Kind::Predefined(row) => Shape::of_predefined(row),
            Kind::Derived(derived) => derived.shape,
        }
    }
}

impl fmt::Debug for Datatype {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match predefined::name(self.identity()) {
            Some(name) => formatter.write_str(name),
            None => write!(formatter, "a derived datatype of {} bytes", self.size()),
        }
    }
}
