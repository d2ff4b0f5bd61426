//! MPI's Fortran bindings, generated from the table of its C interface.
//!
//! Every Fortran procedure is a C function that converts its arguments and calls the C interface
//! ([`c_sources`]), so building them needs no Fortran compiler. [`include_file`] and [`modules`]
//! only declare those procedures.
//!
//! The C is written against any `mpi.h`. What depends on the ABI is in `c/prelude.h` (link names,
//! handles, special addresses) and `c/module_symbols.h`. An adapter replaces those two, and so
//! builds the same [`bindings`] for the programs of another MPI.
//!
//! | Procedure | Link name | A buffer is |
//! |---|---|---|
//! | `mpif.h`, `use mpi` | `mpi_send_` | its address |
//! | `use mpi_f08` | `mpi_send_f08ts_`, `mpi_send_c_f08ts_` | the compiler's descriptor |
//! | the same, where the descriptor is unknown or there is no buffer | `mpi_send_f08_`, `mpi_send_c_f08_` | its address |

mod c_function;
mod constants;
mod conversion;
mod entry_points;
mod interfaces;
mod modules;
mod procedure;
mod sections;

use muster_abi_table::Table;

pub use constants::include_file;
pub use modules::modules;
pub use procedure::{Binding, Procedure};

macro_rules! by_hand {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../c/", $name)).to_owned())),*]
    };
}

/// The file of the procedures whose speed matters most.
pub const FREQUENT_FILE: &str = "frequent.c";

/// How the procedures of `mpi_f08` take their buffers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Buffers {
    /// By address.
    Addresses,
    /// By address, and under other link names as array descriptors.
    AlsoDescriptors,
}

/// The name and text of each C file but `mpi.h`. Those that end in `.c` make Muster's library.
pub fn c_sources() -> Vec<(&'static str, String)> {
    let mut sources = bindings(&Table::load(), Buffers::AlsoDescriptors);
    sources.extend(by_hand!["prelude.h", "module_symbols.h"]);
    sources
}

/// The files that serve any ABI, for the functions of `table`.
pub fn bindings(table: &Table, buffers: Buffers) -> Vec<(&'static str, String)> {
    let mut sources = Vec::from(by_hand![
        "support.h",
        "sections.h",
        "by_hand.h",
        "arguments.c",
        "attributes.c",
        "callbacks.c",
        "predefined.c"
    ]);
    if buffers == Buffers::AlsoDescriptors {
        sources.extend(by_hand!["sections.c", "staged_requests.c"]);
    }
    let all = Procedure::all(table).into_iter();
    let (frequent, others): (Vec<_>, Vec<_>) = all.partition(|procedure| procedure.is_frequent());
    let in_frequent = "#include \"frequent.h\"\n";
    let in_others = "#include \"by_hand.h\"\n#include \"others.h\"\n";
    let profiling = format!("#define PROFILING_NAMES\n{in_frequent}{in_others}");
    sources.extend([
        ("frequent.h", entry_points::entry_points(&frequent, buffers)),
        ("others.h", entry_points::entry_points(&others, buffers)),
        (FREQUENT_FILE, in_frequent.to_owned()),
        ("mpi.c", in_others.to_owned()),
        ("pmpi.c", profiling),
    ]);
    sources
}
