//! Outputs. They are written through pointers and never become references, because C callers
//! pass uninitialised memory, and sometimes one address for two outputs.

use std::ptr::NonNull;

use muster::{Result, error};

use super::number::Integer;
use super::{FromC, Label};
use crate::c::{MPI_Status, MPI_UNDEFINED};
use crate::handle::{Handle, Objects};

/// An output or in-out argument that is not null.
#[derive(Clone, Copy)]
pub struct Out<T>(NonNull<T>);

// SAFETY: a nonblocking call may write its output from whichever thread completes it.
unsafe impl<T: Send> Send for Out<T> {}

impl<T> FromC<*mut T> for Out<T> {
    #[inline(always)]
    unsafe fn from_c(raw: *mut T, label: Label) -> Result<Self> {
        NonNull::new(raw).map(Self).ok_or_else(|| label.null())
    }
}

impl<T> FromC<*mut T> for Option<Out<T>> {
    #[inline(always)]
    unsafe fn from_c(raw: *mut T, _: Label) -> Result<Self> {
        Ok(NonNull::new(raw).map(Out))
    }
}

impl<T: Copy> Out<T> {
    /// # Safety
    /// The pointer is not null, and stays valid for reads and writes while the result is used.
    #[inline(always)]
    pub(super) unsafe fn new(pointer: *mut T) -> Self {
        // SAFETY: the caller says that it is not null.
        Self(unsafe { NonNull::new_unchecked(pointer) })
    }

    #[inline(always)]
    pub fn set(self, value: impl Into<T>) {
        // SAFETY: the pointer is not null, so by `from_c`'s contract it is writable.
        unsafe { self.0.write(value.into()) }
    }

    /// The value of an in-out argument.
    #[inline(always)]
    pub fn get(self) -> T {
        // SAFETY: the pointer is not null, so by `from_c`'s contract it is readable.
        unsafe { self.0.read() }
    }
}

impl Out<MPI_Status> {
    /// Changes some fields and leaves the others as they are.
    #[inline(always)]
    pub fn update(mut self, change: impl FnOnce(&mut MPI_Status)) {
        // SAFETY: the status is writable and holds only integers; the reference ends here.
        change(unsafe { self.0.as_mut() });
    }
}

impl FromC<*const MPI_Status> for &MPI_Status {
    unsafe fn from_c(raw: *const MPI_Status, label: Label) -> Result<Self> {
        // SAFETY: by this function's contract, a status that is not null is readable.
        unsafe { raw.as_ref() }.ok_or_else(|| label.null())
    }
}

impl<K: Objects> Out<Handle<K>> {
    /// Gives the program a handle for the object.
    pub fn create(self, object: K::Object) -> Result<()> {
        self.create_or_null(Some(object))
    }

    pub fn create_or_null(self, object: Option<K::Object>) -> Result<()> {
        self.set(object.map_or(Ok(Handle::NULL), Handle::create)?);
        Ok(())
    }

    /// Frees the handle, and sets it to null.
    pub fn free(self) -> Result<()> {
        self.get().free()?;
        self.set(Handle::NULL);
        Ok(())
    }
}

/// An integer output or in-out argument, whose width depends on the form of the call.
#[derive(Clone, Copy)]
pub struct OutCount {
    target: Target,
    label: Label,
}

#[derive(Clone, Copy)]
enum Target {
    Int(Out<i32>),
    Large(Out<i64>),
}

impl<T: Integer> FromC<*mut T> for OutCount {
    #[inline]
    unsafe fn from_c(raw: *mut T, label: Label) -> Result<Self> {
        let pointer = NonNull::new(raw).ok_or_else(|| label.null())?;
        let target = match size_of::<T>() {
            4 => Target::Int(Out(pointer.cast())),
            _ => Target::Large(Out(pointer.cast())),
        };
        Ok(Self { target, label })
    }
}

impl OutCount {
    /// Fails with `MPI_ERR_VALUE_TOO_LARGE` if the value does not fit.
    #[inline]
    pub fn set(self, value: impl TryInto<i64>) -> Result<()> {
        self.try_set(value).ok_or_else(|| {
            let name = self.label.name;
            error!(
                ValueTooLarge,
                "`{name}` does not fit its type; use the call's _c form"
            )
        })
    }

    /// Writes `MPI_UNDEFINED` if the value does not fit.
    #[inline]
    pub fn set_or_undefined(self, value: impl TryInto<i64>) {
        self.try_set(value).or_else(|| self.try_set(MPI_UNDEFINED));
    }

    #[inline]
    fn try_set(self, value: impl TryInto<i64>) -> Option<()> {
        let value = value.try_into().ok()?;
        match self.target {
            Target::Int(out) => out.set(i32::try_from(value).ok()?),
            Target::Large(out) => out.set(value),
        }
        Some(())
    }

    /// The value of an in-out argument, which must not be negative.
    pub fn get(self) -> Result<usize> {
        self.label.not_negative(match self.target {
            Target::Int(out) => out.get().into(),
            Target::Large(out) => out.get(),
        })
    }
}
