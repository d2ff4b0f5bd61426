//! A small safe binding to MPI's standard ABI, which is loaded at run time.
//!
//! The commands so link no MPI, and `mpiexec --use-mpi` can put any other in Muster's place. A call
//! that fails ends the job with the library's words, so none returns an error.

/// Makes a call and checks its result. It is for use inside an `unsafe` block.
macro_rules! call {
    ($name:ident($($argument:expr),* $(,)?)) => {
        $crate::mpi::check(
            concat!("MPI_", stringify!($name)),
            ($crate::mpi::calls().$name)($($argument),*),
        )
    };
}

pub mod c;
mod collective;
mod comm;
mod counter;
mod info;
mod library;

use std::ffi::{CStr, c_int};
use std::path::Path;
use std::ptr::null_mut;
use std::sync::OnceLock;

pub use collective::{Op, Parts};
pub use comm::Comm;
pub use counter::Counter;
pub use info::Info;

use crate::message::fail;
use crate::{Error, Result};
use library::Library;

static LOADED: OnceLock<(Library, c::Calls)> = OnceLock::new();

/// A type that has a predefined datatype.
///
/// # Safety
/// The datatype has the type's size, and any bytes are a value of the type.
pub unsafe trait Element: Copy + Default {
    const DATATYPE: c::MPI_Datatype;
}

macro_rules! elements {
    ($($type:ty: $datatype:ident),*) => {$(
        // SAFETY: it is a plain number, and the datatype is that of its C twin.
        unsafe impl Element for $type {
            const DATATYPE: c::MPI_Datatype = c::$datatype;
        }
    )*};
}

elements!(u8: MPI_UINT8_T, i32: MPI_INT32_T, u32: MPI_UINT32_T, i64: MPI_INT64_T);
elements!(u64: MPI_UINT64_T, f32: MPI_FLOAT, f64: MPI_DOUBLE);

/// Loads and initializes the library, and gives `MPI_COMM_WORLD`.
pub(crate) fn start(path: &Path) -> Result<Comm> {
    let library = Library::open(path)?;
    let calls = c::Calls::of(&library)?;
    assert!(LOADED.set((library, calls)).is_ok(), "MPI starts once");
    // SAFETY: `MPI_Init` takes null arguments, and then the predefined handles are valid.
    unsafe {
        call!(Init(null_mut(), null_mut()));
        call!(Comm_set_errhandler(c::MPI_COMM_WORLD, c::MPI_ERRORS_RETURN));
        Ok(Comm::from_raw(c::MPI_COMM_WORLD))
    }
}

pub(crate) fn finish(world: Comm) {
    drop(world);
    // SAFETY: it takes no argument.
    unsafe { call!(Finalize()) }
}

fn loaded() -> &'static (Library, c::Calls) {
    LOADED.get().expect("only a rank calls MPI")
}

/// For the calls that have no safe form here.
pub fn calls() -> &'static c::Calls {
    &loaded().1
}

/// A function that the library may lack, such as an extension.
///
/// # Safety
/// `F` is a pointer to a function of its type.
pub unsafe fn symbol<F: Copy>(name: &CStr) -> Option<F> {
    // SAFETY: the contract is the same.
    unsafe { loaded().0.find(name) }
}

/// Ends the job unless the call has succeeded.
#[inline]
pub fn check(call: &str, code: c_int) {
    if code != c::MPI_SUCCESS {
        fail_in(call, code);
    }
}

#[cold]
fn fail_in(call: &str, code: c_int) -> ! {
    let mut room = [0u8; c::MPI_MAX_ERROR_STRING as usize];
    // SAFETY: the room is what the standard asks for.
    unsafe { (calls().Error_string)(code, room.as_mut_ptr().cast(), &mut 0) };
    fail(Error::Failure(format!("{call} failed: {}", text_in(&room))))
}

pub(crate) fn library_version() -> String {
    let mut room = [0u8; c::MPI_MAX_LIBRARY_VERSION_STRING as usize];
    // SAFETY: the room is what the standard asks for.
    unsafe { call!(Get_library_version(room.as_mut_ptr().cast(), &mut 0)) };
    text_in(&room)
}

pub fn processor_name() -> String {
    let mut room = [0u8; c::MPI_MAX_PROCESSOR_NAME as usize];
    // SAFETY: the room is what the standard asks for.
    unsafe { call!(Get_processor_name(room.as_mut_ptr().cast(), &mut 0)) };
    text_in(&room)
}

fn text_in(room: &[u8]) -> String {
    let text = room.split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(text).into_owned()
}

/// A count or a rank, as C takes it.
pub fn int(number: usize) -> c_int {
    c_int::try_from(number).unwrap_or_else(|_| {
        fail(Error::Input(format!(
            "{number} elements are too many for one MPI call\nhelp: choose a smaller problem"
        )))
    })
}
