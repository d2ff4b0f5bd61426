//! The C entry points of the MPI standard ABI.
//!
//! `build.rs` generates every `PMPI_` function from the table in `abi/table/data`. An entry point
//! converts its arguments (`args`, `handle`), calls a hand-written function (`calls`), and gives
//! an error to the right handler (`failure`). A few try their commonest case first (`shortcuts`).
//! The `MPI_` names are aliases made by the last link.
//!
//! # Implementing a call
//!
//! Write a `pub(crate) fn` with the call's name in lower case, in any module under `calls`. The
//! generator finds it there, so helpers must be private or `pub(super)`.
//!
//! ```text
//! pub(crate) fn comm_split(comm: &Communicator, color: i32, key: i32, newcomm: Out<MPI_Comm>) -> Result<()> {
//!     newcomm.create_or_null(comm.split(color, key)?)
//! }
//! pub(crate) use type_size as type_size_x; // a second name, with like parameters
//! ```
//!
//! Parameters are matched **by name** with the entry in `functions.txt`, in any order. Inputs
//! that you leave out are ignored. One function serves the `int` and the `_c` form, unless there
//! is also a `fn NAME_c`; a parameter that only the `_c` form has is an `Option`. The **type that
//! you ask for** picks the conversion, and a value that does not fit it is an error of the class
//! that `meanings.txt` gives. Then call it in a test, and run `cargo xtask coverage`.
//!
//! | In C | Ask for |
//! |---|---|
//! | anything | its own type, unchecked: `i32`, `MPI_Comm`, `*mut c_void`, `Option<MPI_User_function>` |
//! | integer of any width | `usize` (not negative), `isize`, `i64`, `bool` |
//! | handle | `&Communicator`; `Option<&Info>` if it may be null; `MPI_Comm` to `get()` it later, or never |
//! | output or in-out | `Out<i32>`, `Out<MPI_Comm>`, `Option<Out<_>>`; `OutCount` for an integer of any width |
//! | `buffer[count x datatype]` | `SendBuffer`, `RecvBuffer`; `Buffer` if it may be `MPI_IN_PLACE` or ignored |
//! | input `array[n]` | `&[i32]`, `&[MPI_Datatype]`; of any width `Vec<usize>`, `Vec<isize>`, `Vec<i64>`, `Vec<bool>` |
//! | input `array[*]`, or one that may be ignored | `Array<T>`; of any width `Integers` |
//! | output `array[n]` | `OutArray<T>` |
//! | string | `&str`, `&CStr`, `&OsStr`; `OutString` |
//! | status | `&MPI_Status`, `Out<MPI_Status>`; `OutStatus` if it may be `MPI_STATUS_IGNORE` |
//! | new request | `NewRequest`; or `form: Form`, and the function also serves `MPI_Ix` and `MPI_X_init` |
//! | callback | `MPI_User_function` (not null) |
//!
//! A buffer or array brings its count, datatype or length along, so leave those out. `Buffer`,
//! `Array`, `Integers` and plain handles check nothing until you use them: take them for
//! arguments that some ranks ignore.
//!
//! An extension, whose name starts with `MPIX_`, is listed in `extensions.txt` and written alike.
//!
//! # Adding a kind of object
//!
//! Implement `handle::Objects` for its marker in `c::kind`, in a file under `kinds`.

mod args;
mod c;
mod calls;
mod entry_points;
mod failure;
mod handle;
mod keyvals;
mod kinds;
mod panic;
mod request;
mod shortcuts;
mod slab;
