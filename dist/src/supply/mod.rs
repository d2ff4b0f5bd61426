//! What `mpiexec --use-mpi` asks of `muster` on each node: libraries to lead the ranks to.

mod store;

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::Path;

use muster_abi_adapter::{Toolchain, libraries};
use muster_abi_description::{Description, FAMILIES, inspect, ready_made};
use muster_launcher::C_ONLY;

use crate::error::{Error, Result, print, unwritable};
use crate::tree;
use store::{Found, Store, Workshop};

/// Prints the root of this build's tree. Given an `mpicc` and names of ready-made descriptions, it
/// then prints that MPI's library, and the directories whose libraries run such programs on it.
pub(crate) fn supply(arguments: &[OsString]) -> Result<()> {
    let root = tree::root()?;
    let mut paths = vec![root.clone()];
    if let [mpicc, wishes @ ..] = arguments {
        let wishes = Vec::from_iter(wishes.iter().filter_map(|wish| wish.to_str()));
        let Found { shelf, library } = prepare(mpicc.as_ref(), &wishes)?;
        paths.push(library);
        for name in wishes.iter().map(|wish| best(&shelf, wish)) {
            paths.push(shelf.join(name));
            // An adapter's Fortran libraries are the same whatever its target, so the tree's serve.
            paths.extend(Some(root.join("lib/muster").join(name)).filter(|it| it.exists()));
        }
    }
    let lines = paths.iter().map(|path| path.as_os_str().as_bytes());
    print(Vec::from_iter(lines).join(&b'\n'))
}

/// The directory of the shelf that grants a wish. A C program of the MPI's own ABI needs no adapter.
/// A Fortran program does, for the symbols of the modules differ between releases.
fn best<'a>(shelf: &Path, wish: &'a str) -> &'a str {
    match shelf.join(wish).exists() {
        true => wish,
        false => wish.trim_end_matches(C_ONLY),
    }
}

fn prepare(mpicc: &Path, wishes: &[&str]) -> Result<Found> {
    let store = Store::open(mpicc)?;
    let has = |shelf: &Path, wish: &str| shelf.join(best(shelf, wish)).exists();
    if let Some(found) = store.find()
        && wishes.iter().all(|wish| has(&found.shelf, wish))
    {
        return Ok(found);
    }
    let store = store.writable()?;
    let workshop = store.enter_workshop()?;
    // Another job may have done the work while this one waited.
    let found = (store.find()).map_or_else(|| open_shelf(&store, &workshop, mpicc), Ok)?;
    let shelf = &found.shelf;
    for wish in wishes.iter().filter(|wish| !has(shelf, wish)) {
        let name = best(shelf, wish);
        let to = Description::read(&shelf.join(store::DESCRIPTION))?;
        let libraries = libraries(&family(name)?, &to)?;
        workshop.deliver(&shelf.join(name), |directory| {
            Ok(Toolchain::new().build(&libraries[..1], directory)?)
        })?;
    }
    Ok(found)
}

/// Inspects the MPI, and gives its C library every name that its family knows.
fn open_shelf(store: &Store, workshop: &Workshop, mpicc: &Path) -> Result<Found> {
    let mpi = inspect(mpicc)?;
    let library = (mpi.library.path.as_deref()).expect("an inspection finds the library");
    tree::check_searchable(library)?;
    let shelf = store.make_shelf(&mpi.to_toml())?;
    for name in FAMILIES {
        let family = family(name)?;
        if family.agrees_with(&mpi) {
            workshop.deliver(&shelf.join([name, C_ONLY].concat()), |directory| {
                let link = |soname| symlink(library, directory.join(soname));
                (family.library.sonames.iter().try_for_each(link)).map_err(unwritable(directory))
            })?;
        }
    }
    store.record(&shelf, library)?;
    let library = library.into();
    Ok(Found { shelf, library })
}

fn family(name: &str) -> Result<Description> {
    ready_made(name).ok_or_else(|| Error::Usage(format!("{name} is no ready-made description")))
}
