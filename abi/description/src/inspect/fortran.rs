//! Describes an installed MPI's Fortran bindings from `mpif.h` and the libraries beside its own.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::IncludeFile;
use super::modules::Export;
use crate::elf::Exports;
use crate::fortran::{Fortran, FortranLibrary, FortranStatus, Mangling, Modules, Sentinel};
use crate::{Description, Error, Value};

/// A library's file, and what it exports.
type Found = (PathBuf, Exports);

/// `None` if the MPI that `c` describes has no Fortran bindings.
pub(crate) fn inspect(
    c: &Description,
    file: &IncludeFile,
    c_exports: &Exports,
) -> Result<Option<Fortran>, Error> {
    // A directory may hold two ABIs, and the `mpif.h` of only one.
    let world = c.constant("COMM_WORLD").and_then(|it| c.fortran_handle(it));
    let is_ours = world.is_some_and(|it| file.parameters.get("MPI_COMM_WORLD") == Some(&it.into()));
    let Some(c_library) = c.library.path.as_ref().filter(|_| is_ours) else {
        return Ok(None);
    };
    let found = libraries(c_library, c_exports, file);
    let first = found.iter().map(|(_, exports)| exports).chain([c_exports]);
    let Some(mangling) = first.flat_map(manglings).min() else {
        return Ok(None);
    };
    let unreadable = |what: &str| {
        Error::Inspection(format!(
            "cannot make out {what} in the mpif.h of {}",
            c.name
        ))
    };
    let mut fortran = Fortran {
        logical_true: 1,
        logical_false: 0,
        status: status(file).ok_or_else(|| unreadable("the layout of a status"))?,
        parameters: parameters(c, file),
        modules: Modules::of(&Vec::from_iter(
            found.iter().flat_map(|(_, it)| symbols(it)),
        )),
        ..Fortran::default()
    };
    for (block, variables) in &file.blocks {
        let (symbol, mut offset) = (mangling.apply(block), 0);
        for variable in variables {
            let symbol = symbol.clone();
            fortran
                .sentinels
                .insert(variable.clone(), Sentinel { symbol, offset });
            offset += file
                .sizes
                .get(variable)
                .ok_or_else(|| unreadable(variable))?;
        }
        fortran.common_blocks.insert(symbol, offset);
    }
    fortran.libraries = Vec::from_iter(found.into_iter().map(|(path, exports)| FortranLibrary {
        manglings: manglings(&exports),
        sonames: Vec::from_iter(exports.soname),
        path: Some(path),
    }));
    Ok(Some(fortran))
}

/// The Fortran libraries beside the C library, with that of `mpif.h` first. `mpifort` would name
/// them, but some wrappers cannot without a compiler.
fn libraries(c_library: &Path, c_exports: &Exports, file: &IncludeFile) -> Vec<Found> {
    let entries = c_library.parent().and_then(|it| fs::read_dir(it).ok());
    let names = entries.into_iter().flatten().flatten();
    let names = names.filter_map(|entry| entry.file_name().into_string().ok());
    let mut names: Vec<_> = names
        .filter(|name| name.starts_with("libmpi") || name.contains("_fortran."))
        .filter(|name| name.contains(".so") && name.matches('.').count() <= 2)
        .collect();
    // Of several libraries for `mpif.h`, such as one for 8-byte integers, the plain one is first.
    names.sort_by_key(|name| (name.len(), name.clone()));

    let mut found: Vec<Found> = Vec::new();
    for name in names {
        let path = c_library.with_file_name(&name);
        let Ok(exports) = Exports::read(&path) else {
            continue;
        };
        if exports.soname != Some(name) || !belongs(&exports, c_exports, file) {
            continue;
        }
        if manglings(&exports).is_empty() {
            let is_of_module =
                |name: &String| name.contains("mpi_sizeof_") || name == "mpi_init_f08_";
            if exports.functions.iter().any(is_of_module) {
                found.push((path, exports));
            }
        } else if found.iter().all(|(_, other)| manglings(other).is_empty()) {
            found.insert(0, (path, exports));
        }
    }
    found
}

/// Whether a library needs this C library, or needs none and has a common block of this `mpif.h`.
fn belongs(library: &Exports, c_exports: &Exports, file: &IncludeFile) -> bool {
    let needs = |soname: &String| library.needed.contains(soname);
    let has_block = |block: &String| {
        (Mangling::ALL.iter()).any(|it| library.data.contains_key(&it.apply(block)))
    };
    let needs_another = library.needed.iter().any(|name| name.starts_with("libmpi"));
    c_exports.soname.as_ref().is_some_and(needs)
        || (library.soname != c_exports.soname
            && !needs_another
            && file.blocks.keys().any(has_block))
}

fn manglings(exports: &Exports) -> BTreeSet<Mangling> {
    let is_exported = |it: &Mangling| exports.functions.contains(&it.apply("MPI_Send"));
    Mangling::ALL.into_iter().filter(is_exported).collect()
}

fn symbols(exports: &Exports) -> impl Iterator<Item = Export> {
    let functions = exports.functions.iter().map(|name| (name, None));
    let data = exports.data.iter().map(|(name, size)| (name, Some(*size)));
    functions.chain(data).map(|(name, size)| Export {
        name: name.clone(),
        is_function: size.is_none(),
        size: size.unwrap_or(0),
        first_word: exports.first_words.get(name).copied().unwrap_or(0),
    })
}

fn status(file: &IncludeFile) -> Option<FortranStatus> {
    let number = |name: &str| usize::try_from(*file.parameters.get(name)?).ok();
    Some(FortranStatus {
        length: number("MPI_STATUS_SIZE")?,
        source: number("MPI_SOURCE")?.checked_sub(1)?,
        tag: number("MPI_TAG")?.checked_sub(1)?,
        error: number("MPI_ERROR")?.checked_sub(1)?,
    })
}

fn parameters(c: &Description, file: &IncludeFile) -> BTreeMap<String, i64> {
    let mut parameters = file.parameters.clone();
    parameters.retain(|name, value| {
        (c.constants.get(name)).is_some_and(|it| {
            !c.handles.contains_key(&it.meaning) && it.value != Value::Integer(*value)
        })
    });
    parameters
}
