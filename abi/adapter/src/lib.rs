//! Adapters: shared libraries that have the ABI of one MPI, and call the library of another.
//!
//! FROM is the ABI that a program was built for, and TO that of the target, on which it runs. In
//! the C sources their names start with `MPI_` and `TO_`.
//!
//! | Part | Holds |
//! |---|---|
//! | `c/` | The skeleton: every conversion, written once for all ABIs |
//! | `header`, `target`, `values` | What the two descriptions say, as C declarations and lists |
//! | `wrapper` | A function for each entry of the table, which converts each argument by its meaning |
//! | `exports` | The data, aliases and refusing functions that programs need in order to load |
//! | `fortran` | The Fortran library, which calls the C one |
//! | `toolchain` | Runs the C compiler. Nothing else does I/O |

mod error;
mod exports;
mod fortran;
mod header;
mod target;
mod toolchain;
mod values;
mod wrapper;

use muster_abi_description::Description;
use muster_abi_table::Table;

pub use error::Error;
pub use header::header;
use toolchain::Source;
pub use toolchain::{Library, Toolchain};

/// The name of the ready-made description of Muster's own library.
pub const MUSTER: &str = "standard";

/// The sources of an adapter's libraries. The first is the C library.
///
/// If the path of `to`'s library is relative, the adapter looks for it from its own directory.
pub fn libraries(from: &Description, to: &Description) -> Result<Vec<Library>, Error> {
    let table = &Table::load();
    let pair = Pair { table, from, to };
    let mut libraries = vec![c_library(pair)?];
    libraries.extend(fortran::library(from)?);
    Ok(libraries)
}

/// All that an adapter is generated from.
#[derive(Clone, Copy)]
struct Pair<'a> {
    table: &'a Table,
    from: &'a Description,
    to: &'a Description,
}

macro_rules! skeleton {
    ($($name:literal),*) => {
        [$(Source::new($name, include_str!(concat!("../c/", $name)))),*]
    };
}

fn c_library(pair: Pair) -> Result<Library, Error> {
    values::check(pair)?;
    let mut sources = Vec::from(skeleton![
        "adapter.h",
        "handles.h",
        "integers.h",
        "statuses.h",
        "arrays.c",
        "attributes.c",
        "buffers.c",
        "callbacks.c",
        "datatypes.c",
        "errors.c",
        "load.c",
        "local.c",
        "refusals.c",
        "statuses.c",
        "tools.c"
    ]);
    sources.extend(skeleton!["handles.c", "rebind.c"].map(Source::hot));
    sources.extend([
        Source::new("mpi.h", header(pair.from)),
        Source::new("target.h", target::declarations(pair)?),
        Source::new("values.h", values::lists(pair)),
        Source::new("data.c", exports::data(pair.from)),
        Source::new("extensions.c", exports::extensions(pair)),
        Source::new("exports.ld", exports::linker_script(pair)),
    ]);
    sources.extend(wrapper::sources(pair));
    Ok(Library {
        sonames: exports::sonames(pair.from),
        sources,
        link_flags: ["exports.ld", "-Wl,-z,defs", "-ldl"]
            .map(String::from)
            .into(),
    })
}
