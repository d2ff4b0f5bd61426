//! Descriptions of the binary interfaces of MPI libraries, from which adapters are generated.
//!
//! A [`Description`] comes from an installed MPI ([`inspect`]), from a TOML file
//! ([`Description::read`]) or from this crate ([`ready_made`]). Each has passed the checks of
//! `validate`, so its names are C identifiers and its numbers fit their types. Only the vendor,
//! the two versions and the paths are free text.

mod catalogue;
pub mod elf;
mod error;
mod family;
mod format;
pub mod fortran;
mod inspect;
mod model;
mod ready_made;
mod standard;
mod validate;

use std::ffi::OsStr;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

pub use error::Error;
pub use fortran::{
    F08Names, Fortran, FortranLibrary, FortranStatus, Mangling, ModuleSentinel, Modules, Role,
    Sentinel, TypeTable,
};
pub use inspect::inspect;
pub use model::{
    Constant, Conversion, Description, Handle, Library, Representation, Status, Value,
};
pub use ready_made::{FAMILIES, READY_MADE, RELEASES, ready_made};

/// The description that a user means by a ready-made name, a TOML file or an `mpicc`.
/// An inspection keeps its temporary files below `place`.
pub fn resolve(given: &OsStr, place: &Path) -> Result<Description, Error> {
    if let Some(description) = given.to_str().and_then(ready_made) {
        return Ok(description);
    }
    let path = Path::new(given);
    let is_toml = (path.extension()).is_some_and(|it| it.eq_ignore_ascii_case("toml"));
    let is_data = (path.metadata()).is_ok_and(|it| it.permissions().mode() & 0o111 == 0);
    match is_toml || is_data {
        true => Description::read(path),
        false => inspect::inspect_in(path, place).map_err(|error| match error {
            Error::NoWrapper(given) => Error::Unknown {
                given,
                ready_made: READY_MADE,
            },
            error => error,
        }),
    }
}
