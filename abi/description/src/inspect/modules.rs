//! Finds the roles of the symbols of the modules `mpi` and `mpi_f08`.
//!
//! Module files belong to one compiler, so these facts come from the names that the libraries export.

use std::collections::{BTreeMap, BTreeSet};

use crate::{F08Names, ModuleSentinel, Modules, Role, TypeTable};

/// A symbol that a library defines.
#[derive(Clone, Debug)]
pub(crate) struct Export {
    /// Its link name.
    pub name: String,
    /// Whether it is code.
    pub is_function: bool,
    /// Its size in bytes.
    pub size: u64,
    /// What the first four bytes of a variable hold when the library is loaded.
    pub first_word: i32,
}

const SENTINELS: [&str; 10] = [
    "MPI_BOTTOM",
    "MPI_IN_PLACE",
    "MPI_BUFFER_AUTOMATIC",
    "MPI_STATUS_IGNORE",
    "MPI_STATUSES_IGNORE",
    "MPI_ERRCODES_IGNORE",
    "MPI_UNWEIGHTED",
    "MPI_WEIGHTS_EMPTY",
    "MPI_ARGV_NULL",
    "MPI_ARGVS_NULL",
];

impl Modules {
    /// Finds the roles of the exports of all of an MPI's Fortran libraries.
    pub(super) fn of(exports: &[Export]) -> Self {
        let sizes: BTreeMap<_, _> = exports.iter().map(|e| (e.name.as_str(), e.size)).collect();
        let in_modules: BTreeSet<_> = sizes.keys().filter_map(|name| in_module(name)).collect();
        let mut modules = Self::default();
        for export in exports {
            let (symbol, size) = (export.name.clone(), export.size);
            let local = in_module(&export.name);
            if export.is_function {
                modules.f08.learn(&export.name);
                if let Some(size) = size_given_by(local.unwrap_or(&export.name)) {
                    modules.sizes.insert(symbol, size);
                } else if let Some(role) = local.and_then(|name| role_of(name, &in_modules)) {
                    modules.procedures.entry(role).or_default().insert(symbol);
                }
            } else if local.is_some_and(|name| name.starts_with("__vtab_")) {
                if let Some(&size) = sizes.get(symbol.replace("__vtab_", "__def_init_").as_str()) {
                    let hash = export.first_word;
                    modules.types.insert(symbol, TypeTable { hash, size });
                }
            } else if let Some(stands_for) = constant_in(&symbol) {
                if SENTINELS.contains(&stands_for.as_str()) {
                    (modules.sentinels).insert(symbol, ModuleSentinel { stands_for, size });
                } else if size == 4 {
                    modules.handles.insert(symbol, export.first_word);
                }
            }
        }
        modules
    }
}

impl F08Names {
    /// The link names of `MPI_Send` and `MPI_Type_size` show how all are made.
    fn learn(&mut self, symbol: &str) {
        self.intel_descriptors |= symbol.starts_with("mpi_f08_types_mp_");
        let parts = ["send", "type_size"].map(|name| symbol.split_once(name));
        let Some((prefix, suffix)) = parts.into_iter().flatten().next() else {
            return;
        };
        let mut words = suffix.split('_').skip(1);
        if !suffix.starts_with('_')
            || !suffix.contains("_f08")
            || !words.all(|word| matches!(word, "" | "c" | "large" | "f08" | "f08ts"))
        {
            return;
        }
        if matches!(prefix, "pmpi_" | "pmpir_") {
            self.profiling_prefixes.insert(prefix.to_owned());
        } else if prefix == "mpi_" {
            let is_large = suffix.contains("_c_") || suffix.contains("_large");
            let suffixes = match (suffix.contains("f08ts"), is_large) {
                (false, false) => &mut self.by_address,
                (false, true) => &mut self.large_by_address,
                (true, false) => &mut self.by_descriptor,
                (true, true) => &mut self.large_by_descriptor,
            };
            suffixes.insert(suffix.to_owned());
        }
    }
}

/// The name within its module, as gfortran and Intel's compilers link it.
fn in_module(symbol: &str) -> Option<&str> {
    match symbol.strip_prefix("__") {
        Some(rest) => Some(rest.split_once("_MOD_")?.1),
        None => symbol.split_once("_mp_")?.1.strip_suffix('_'),
    }
}

/// The constant that a variable of a module, or one like `ompi_f08_mpi_comm_world`, is named after.
fn constant_in(symbol: &str) -> Option<String> {
    let upper = in_module(symbol).unwrap_or(symbol).to_uppercase();
    let name = match in_module(symbol) {
        Some(_) => &upper,
        None => upper.split_once("_F08_")?.1,
    };
    (name.starts_with("MPI_")).then(|| name.trim_end_matches("_OBJ").to_owned())
}

fn role_of(name: &str, in_modules: &BTreeSet<&str>) -> Option<Role> {
    let has_word = |word| name.split('_').any(|part| part == word);
    // `wineq` ends like `commneq`, but has no twin.
    let has_twin = |stem| in_modules.contains(format!("{stem}eq").as_str());
    Some(match name {
        _ if name.ends_with("_null_copy_fn") => Role::NullCopy,
        _ if name.ends_with("_null_delete_fn") => Role::NullDelete,
        _ if name.ends_with("_dup_fn") => Role::Duplicate,
        _ if name.contains("_conversion_fn_null") => Role::NullConversion,
        _ if name.ends_with("_status_f2f08") || name.ends_with("_status_f082f") => Role::CopyStatus,
        _ if has_word("ne") || has_word("neq") => Role::Unequal,
        _ if name.strip_suffix("neq").is_some_and(has_twin) => Role::Unequal,
        _ if has_word("eq") || name.ends_with("eq") => Role::Equal,
        _ => return None,
    })
}

/// A specific of `MPI_Sizeof` is named after a type and its bytes, or the bits of its kind.
fn size_given_by(name: &str) -> Option<u32> {
    let name = name.trim_start_matches('p').strip_prefix("mpi_sizeof_")?;
    let name = name.split('_').next()?.trim_start_matches('x');
    let name = name.trim_end_matches('v');
    let letters = name.trim_end_matches(|c: char| c.is_ascii_digit());
    Some(match (letters, name[letters.len()..].parse::<u32>().ok()) {
        ("int" | "real", Some(bits)) => bits / 8,
        ("complex", Some(bits)) => bits / 4,
        ("i" | "r" | "l" | "cx" | "ch", Some(bytes)) => bytes,
        ("ch" | "character", None) => 1,
        ("i" | "r" | "l" | "logical", None) => 4,
        ("d" | "cx", None) => 8,
        _ => return None,
    })
}
