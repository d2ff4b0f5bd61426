//! A datatype in one word: a predefined type's code, or a counted pointer to a derived type.

use super::Derived;
use super::predefined::{self, CODE_LIMIT, Predefined};
use std::num::NonZero;
use std::ptr::NonNull;
use std::sync::Arc;

/// Describes where a value's parts lie in memory, MPI-5.0 chapter 5.
///
/// Clones are the same type, and `==` tells whether two values are. Cloning or dropping a
/// predefined type costs one comparison.
#[derive(PartialEq, Eq, Hash)]
pub struct Datatype(NonNull<Derived>);

// SAFETY: the word is a number or an `Arc<Derived>`, and `Derived` is `Send + Sync` (see below).
unsafe impl Send for Datatype {}
// SAFETY: as for `Send`.
unsafe impl Sync for Datatype {}

const _: () = {
    const fn is_shareable<T: Send + Sync>() {}
    is_shareable::<Derived>();
    assert!(size_of::<Option<Datatype>>() == size_of::<usize>());
};

/// What a [`Datatype`] stands for.
pub(super) enum Kind<'a> {
    Predefined(&'static Predefined),
    Derived(&'a Derived),
}

impl Datatype {
    /// `code` must have a row in the table.
    pub(super) const fn with_code(code: usize) -> Self {
        assert!(code < CODE_LIMIT);
        Self(NonNull::without_provenance(NonZero::new(code).unwrap()))
    }

    /// The inverse of `with_code`, for building the table.
    pub(super) const fn into_code(self) -> u16 {
        // SAFETY: `Datatype` is one word. At compile time it can only hold a plain number.
        unsafe { std::mem::transmute::<Self, usize>(self) as u16 }
    }

    pub(super) fn from_derived(derived: Derived) -> Self {
        let pointer = Arc::into_raw(Arc::new(derived)).cast_mut();
        Self(NonNull::new(pointer).expect("an allocation is not at address 0"))
    }

    /// The predefined type whose handle has this value in the standard ABI.
    #[inline]
    pub fn from_code(code: usize) -> Option<Self> {
        predefined::row(code).map(|_| Self::with_code(code))
    }

    /// The value of this type's handle in the standard ABI, if it has a fixed one.
    #[inline]
    pub fn code(&self) -> Option<usize> {
        Some(self.0.addr().get()).filter(|&word| word < CODE_LIMIT)
    }

    /// A number that only this type and its clones have, as long as one of them exists.
    #[inline]
    pub fn identity(&self) -> usize {
        self.0.addr().get()
    }

    /// The predefined type with this code and its size, if its arrays have no gap.
    #[inline(always)]
    pub(crate) fn gapless(code: usize) -> Option<(Self, usize)> {
        predefined::gapless_size(code).map(|size| (Self::with_code(code), size))
    }

    /// The size, if this is a predefined type whose arrays have no gap.
    #[inline]
    pub(crate) fn gapless_size(&self) -> Option<usize> {
        predefined::gapless_size(self.0.addr().get())
    }

    #[inline]
    pub(super) fn kind(&self) -> Kind<'_> {
        match self.code() {
            Some(code) => Kind::Predefined(predefined::row(code).expect("codes are checked")),
            // SAFETY: the word came from `Arc::into_raw`, and `self` holds one of its counts.
            None => Kind::Derived(unsafe { self.0.as_ref() }),
        }
    }

    /// Takes the pointer by value, so that a buffer which holds a type can stay in registers.
    #[inline(never)]
    unsafe fn release(derived: NonNull<Derived>) {
        // SAFETY: the caller gives up a count on a pointer from `Arc::into_raw`.
        drop(unsafe { Arc::from_raw(derived.as_ptr()) });
    }
}

impl Clone for Datatype {
    #[inline]
    fn clone(&self) -> Self {
        if self.code().is_none() {
            // SAFETY: the word came from `Arc::into_raw`, and `self` holds one of its counts.
            unsafe { Arc::increment_strong_count(self.0.as_ptr()) };
        }
        Self(self.0)
    }
}

impl Drop for Datatype {
    #[inline]
    fn drop(&mut self) {
        if self.code().is_none() {
            // SAFETY: the word came from `Arc::into_raw`, and this is the end of its count.
            unsafe { Self::release(self.0) };
        }
    }
}
