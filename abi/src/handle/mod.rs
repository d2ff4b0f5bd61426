//! Handles, and the way from a handle to its object and back.
//!
//! A predefined handle is the small number that the standard ABI gives it. Any other fits 31 bits,
//! so that it is also the Fortran handle, and the handle of an ABI in which those are `int`s:
//!
//! ```text
//!  30    27 26        22 21                 0
//! |  kind  | generation |       index        |
//! ```
//!
//! The generation changes when an index is used again, so a freed handle is almost always caught.

mod table;

use std::marker::PhantomData;
use std::ops::Deref;

use muster::{Error, ErrorClass, Result, error};

use table::{Pinned, threads_allowed};
pub use table::{Table, Vacancy, allow_threads};

const INDEX_BITS: u32 = 22;
const KIND_SHIFT: u32 = 27;

/// The facts about a kind of handle, which are generated.
pub trait Kind: Copy + Eq + 'static {
    const NAME: &str;
    const NULL_NAME: &str;
    const NULL: usize;
    /// What the kind's field holds; never 0.
    const TAG: usize;
    const ERROR: ErrorClass;
}

/// A kind of handle whose objects live in a [`Table`].
pub trait Objects: Kind {
    /// A shared reference to the object, such as an `Arc`.
    type Object: Clone + Send + Sync;

    /// Whether calls on these objects may be concurrent at any thread level, as on info objects.
    /// If not, using one costs no atomic operation until [`allow_threads`].
    const ALWAYS_THREAD_SAFE: bool = true;

    /// Whether freeing a predefined handle just sets it to null, as it does for error handlers.
    const MAY_FREE_PREDEFINED: bool = false;

    /// `static TABLE: Table<kind::Group> = Table::new(); &TABLE`
    fn table() -> &'static Table<Self>;

    /// The object of a predefined handle that is always valid. See also [`Handle::define`].
    #[inline]
    fn predefined(_handle: Handle<Self>) -> Option<Self::Object> {
        None
    }

    /// The inverse of [`Objects::predefined`].
    fn predefined_handle(_object: &Self::Object) -> Option<Handle<Self>> {
        None
    }

    /// What tells objects apart, such as an address. Objects of one identity share one handle,
    /// which lasts until it has been freed as often as it was given out.
    fn identity(_object: &Self::Object) -> Option<usize> {
        None
    }

    /// Called when an object's handle has ended. An object that lives on may keep the vacancy, to
    /// get the same handle if it is given out again.
    fn keep(_object: &Self::Object, _vacancy: Vacancy<Self>) {}

    /// Takes back what [`Objects::keep`] kept.
    fn take_kept(_object: &Self::Object) -> Option<Vacancy<Self>> {
        None
    }
}

/// A handle as C passes it. It may be anything: only a look-up tells.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Handle<K>(usize, PhantomData<K>);

impl<K: Kind> Handle<K> {
    pub const NULL: Self = Self::from_bits(K::NULL);

    #[inline]
    pub const fn from_bits(bits: usize) -> Self {
        Self(bits, PhantomData)
    }

    #[inline]
    pub const fn bits(self) -> usize {
        self.0
    }

    #[inline]
    pub fn is_null(self) -> bool {
        self == Self::NULL
    }

    /// Whether it has the form of the handles that the library gives out.
    #[inline]
    fn is_dynamic(self) -> bool {
        self.0 >> KIND_SHIFT == K::TAG
    }

    #[inline]
    pub fn index(self) -> usize {
        self.0 & ((1 << INDEX_BITS) - 1)
    }

    /// The first handle at this index.
    pub fn first_at(index: usize) -> Result<Self> {
        const LIMIT: usize = 1 << INDEX_BITS;
        if index >= LIMIT {
            let name = K::NAME;
            return Err(error!(
                NoMem,
                "{LIMIT} {name} handles are in use; free some"
            ));
        }
        Ok(Self::from_bits(K::TAG << KIND_SHIFT | index))
    }

    /// The handle that follows this one at its index.
    #[inline]
    pub fn successor(self) -> Self {
        let fields = (self.0 + (1 << INDEX_BITS)) & ((1 << KIND_SHIFT) - 1);
        Self::from_bits(K::TAG << KIND_SHIFT | fields)
    }

    /// Says why there is no object behind this handle.
    #[cold]
    #[inline(never)]
    pub fn invalid(self) -> Error {
        let (bits, name) = (self.0, K::NAME);
        let message = if self.is_null() {
            format!("{} is not allowed here", K::NULL_NAME)
        } else if self.is_dynamic() {
            format!("the {name} {bits:#x} has been freed")
        } else if table::reserved_index(self).is_some() && name == "MPI_Comm" {
            "MPI_COMM_WORLD and MPI_COMM_SELF exist only between MPI_Init and MPI_Finalize".into()
        } else {
            format!("{bits:#x} is not an {name}")
        };
        Error::new(K::ERROR, message)
    }
}

impl<K: Objects> Handle<K> {
    /// Gives out a handle for the object, which the program must free.
    pub fn create(object: K::Object) -> Result<Self> {
        K::predefined_handle(&object).map_or_else(|| K::table().insert(object), Ok)
    }

    /// The handle that the object has, if it has an identity and a handle.
    pub fn of(object: &K::Object) -> Option<Self> {
        K::predefined_handle(object).or_else(|| K::table().find(K::identity(object)?))
    }

    /// Runs a callback that needs the object's handle, even if the program holds none.
    pub fn lend<T>(object: &K::Object, callback: impl FnOnce(Self) -> T) -> Result<T> {
        // With threads, another could end the handle meanwhile, unless this one has a loan on it.
        let known = match threads_allowed() {
            true => K::predefined_handle(object),
            false => Self::of(object),
        };
        if let Some(handle) = known {
            return Ok(callback(handle));
        }
        let handle = K::table().borrow(object.clone())?;
        let result = callback(handle);
        K::table().give_back(handle);
        Ok(result)
    }

    /// Gives a predefined handle its object, once: `MPI_COMM_WORLD` and `MPI_COMM_SELF`.
    pub fn define(self, object: K::Object) {
        K::table().define(self, object);
    }

    /// Makes a defined handle invalid for good.
    pub fn undefine(self) {
        K::table().undefine(self);
    }

    /// The object, which stays alive while the result does, even if the handle is freed.
    #[inline(always)]
    pub fn get(self) -> Result<Held<K>> {
        if let Some(object) = K::predefined(self) {
            return Ok(Held(Holding::Constant(object)));
        }
        let holding = match K::table().defined(self) {
            Some(object) => Holding::Defined(object),
            None => Holding::Pinned(K::table().pin(self).ok_or_else(|| self.invalid())?),
        };
        Ok(Held(holding))
    }

    /// The object in the table, unless threads may be in use and it could be freed.
    ///
    /// # Safety
    /// This thread does not free the handle while it uses the result.
    #[inline(always)]
    pub unsafe fn peek<'a>(self) -> Option<&'a K::Object> {
        match K::table().defined(self) {
            Some(object) => Some(object),
            // SAFETY: the contract is the same.
            None => unsafe { K::table().unshared(self) },
        }
    }

    /// Like [`Handle::get`], where the null handle is allowed.
    #[inline]
    pub fn optional(self) -> Result<Option<Held<K>>> {
        (!self.is_null()).then(|| self.get()).transpose()
    }

    /// A reference of one's own to the object.
    #[inline(always)]
    pub fn object(self) -> Result<K::Object> {
        match K::predefined(self) {
            Some(object) => Ok(object),
            None => self.tabled_object(),
        }
    }

    #[inline(never)]
    fn tabled_object(self) -> Result<K::Object> {
        Ok(K::Object::clone(&*self.get()?))
    }

    /// Whether freeing the handle once more would end it.
    pub fn is_last_reference(self) -> bool {
        self.is_dynamic() && K::table().references(self) == 1
    }

    /// Takes back what [`Handle::create`] gave out.
    pub fn free(self) -> Result<()> {
        if self.is_dynamic() {
            return (K::table().remove(self).then_some(())).ok_or_else(|| self.invalid());
        }
        self.get()?;
        if K::MAY_FREE_PREDEFINED {
            return Ok(());
        }
        let message = format!("a predefined {} cannot be freed", K::NAME);
        Err(Error::new(K::ERROR, message))
    }
}

/// An object that a call is using.
pub struct Held<K: Objects>(Holding<K>);

enum Holding<K: Objects> {
    Constant(K::Object),
    Defined(&'static K::Object),
    Pinned(Pinned<K>),
}

impl<K: Objects> Deref for Held<K> {
    type Target = K::Object;

    #[inline(always)]
    fn deref(&self) -> &K::Object {
        match &self.0 {
            Holding::Constant(object) => object,
            Holding::Defined(object) => object,
            Holding::Pinned(pinned) => pinned.object(),
        }
    }
}
