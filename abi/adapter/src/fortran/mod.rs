//! The Fortran library of an adapter.
//!
//! It is Muster's own bindings, which are C over the C interface, compiled for the ABI that the
//! program was built for. It calls the adapter's C library, so it is the same for every target.
//! Two files are made from the description: [`prelude`] and [`module_symbols`].

mod module_symbols;
mod prelude;

use muster_abi_description::{Description, Fortran};
use muster_abi_fortran::{Buffers, FREQUENT_FILE};
use muster_abi_table::Table;

use crate::header::{header, signature};
use crate::{Error, Library, Source};

/// Muster's own, whose source needs no description.
const OWN_LIBRARY: &str = "libmuster_fortran.so.1";

/// Fortran has these even where C has only macros.
const ARITHMETIC: [(&str, char); 2] = [("Aint_add", '+'), ("Aint_diff", '-')];

/// One library serves every binding, under all the names that programs ask for.
pub(crate) fn library(from: &Description) -> Result<Option<Library>, Error> {
    let Some(fortran) = &from.fortran else {
        return Ok(None);
    };
    let sonames = fortran
        .libraries
        .iter()
        .flat_map(|library| &library.sonames);
    let sonames: Vec<_> = sonames.cloned().collect();
    if sonames.is_empty() {
        return Ok(None);
    }
    let files = if sonames == [OWN_LIBRARY] {
        let mut files = muster_abi_fortran::c_sources();
        files.push(("mpi.h", muster_abi_table::header()));
        files
    } else {
        check(fortran).map_err(|reason| Error::Fortran {
            name: from.name.clone(),
            reason,
        })?;
        files(from, fortran)
    };
    let source = |(name, text)| match name {
        FREQUENT_FILE => Source::new(name, text).hot(),
        _ => Source::new(name, text),
    };
    Ok(Some(Library {
        sonames,
        sources: files.into_iter().map(source).collect(),
        link_flags: vec!["-Wl,-z,defs".to_owned()],
    }))
}

/// The bindings pass logicals to C as they are.
fn check(fortran: &Fortran) -> Result<(), &'static str> {
    // Intel's true is -1, but only the lowest bit counts.
    if fortran.logical_false != 0 || !matches!(fortran.logical_true, 1 | -1) {
        return Err("its .FALSE. is not 0, or its .TRUE. is neither 1 nor -1");
    }
    Ok(())
}

fn files(from: &Description, fortran: &Fortran) -> Vec<(&'static str, String)> {
    let mut table = Table::load();
    let has = |name: &str| from.has_function(name) || ARITHMETIC.iter().any(|a| a.0 == name);
    let functions = table.functions.iter().filter(|f| has(&f.name));
    table.functions = functions.map(|f| signature(from, f)).collect();
    let buffers = if fortran.modules.f08.by_descriptor.is_empty() {
        Buffers::Addresses
    } else {
        Buffers::AlsoDescriptors
    };
    let mut files = muster_abi_fortran::bindings(&table, buffers);
    files.extend([
        ("mpi.h", header(from)),
        ("prelude.h", prelude::text(from, fortran)),
        ("modules.h", include_str!("modules.h").to_owned()),
        ("module_symbols.h", module_symbols::text(from, fortran)),
    ]);
    files
}
