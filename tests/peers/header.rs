//! Our `mpi.h` against MPICH's header for the same ABI.
//!
//! One C++ program is compiled against each. For every name it prints the mangled type, which
//! spells out a function's whole signature, and a constant's value.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use libtest_mimic::Trial;
use muster_abi_table::{Family, Table};
use support::{Job, Scratch};

use crate::trial;

/// MPICH gives these two an `MPI_Count`, where the standard has `int` and a `_c` form.
const PARTITIONED: [&str; 2] = ["Psend_init", "Precv_init"];

const PRELUDE: &str = r#"
#include <cstddef>
#include <cstdio>
#include <typeinfo>
#define TYPE(label, x) std::printf("%s %s\n", label, typeid(x).name());
#define VALUE(x) std::printf("%s %s %lld\n", #x, typeid(+x).name(), (long long)(x));
int main() {
VALUE(sizeof(MPI_Status)) VALUE(offsetof(MPI_Status, MPI_SOURCE))
VALUE(offsetof(MPI_Status, MPI_TAG)) VALUE(offsetof(MPI_Status, MPI_ERROR))
"#;

pub fn trials() -> [Trial; 2] {
    [
        trial(
            "every_constant_type_and_signature_is_that_of_mpich",
            ["mpich-5"],
            agrees_with,
        ),
        trial(
            "the_table_lacks_no_name_of_mpich",
            ["mpich-5"],
            lacks_nothing_of,
        ),
    ]
}

/// The lines of the program, by the name that each is about.
fn probes(is_mpich: bool) -> Vec<(String, String)> {
    let table = Table::load();
    let of_type =
        |name: &str, spelling: &str| (name.to_owned(), format!("TYPE(\"{name}\", {spelling})"));
    let mut probes = Vec::new();
    for constant in &table.constants {
        let name = format!("MPI_{}", constant.name);
        probes.push((name.clone(), format!("VALUE({name})")));
    }
    let types = (table.meanings.iter()).filter(|meaning| meaning.family != Family::Pointer);
    let types = types.map(|meaning| meaning.c_type.clone());
    let callbacks = (table.callbacks.iter()).map(|callback| format!("MPI_{}", callback.name));
    let old_names = ["Comm", "File", "Session", "Win"].map(|k| format!("MPI_{k}_errhandler_fn"));
    for name in types.chain(callbacks).chain(old_names) {
        probes.push(of_type(&name, &name));
    }
    for function in table.functions.iter().filter(|f| f.is_standard()) {
        let is_partitioned = PARTITIONED.contains(&function.base);
        if is_partitioned && !function.is_large() {
            continue;
        }
        for prefix in ["MPI_", "PMPI_"] {
            let ours = format!("{prefix}{}", function.name);
            let theirs = if is_partitioned {
                format!("{prefix}{}", function.base)
            } else {
                ours.clone()
            };
            probes.push(of_type(&theirs, if is_mpich { &theirs } else { &ours }));
        }
    }
    probes
}

fn describe(header: &Path, is_mpich: bool) -> Vec<String> {
    let scratch = Scratch::new();
    let lines: Vec<_> = probes(is_mpich).into_iter().map(|(_, line)| line).collect();
    let source = scratch.write("probe.cc", format!("{PRELUDE}{}\n}}\n", lines.join("\n")));
    let executable = scratch.join("probe");
    let compile = Job::new("c++").arg("-include").arg(header).arg(source);
    compile.arg("-o").arg(&executable).run().assert_success();
    let outcome = Job::new(executable).run();
    let printed = outcome.assert_success().sorted_lines();
    printed.into_iter().map(str::to_owned).collect()
}

fn agrees_with([mpich]: [PathBuf; 1]) {
    let scratch = Scratch::new();
    let ours = describe(&scratch.write("mpi.h", muster_abi_table::header()), false);
    let theirs = describe(&mpich.join("include/mpi_abi.h"), true);
    assert_eq!(ours.len(), theirs.len());
    let differences: Vec<_> = ours.iter().zip(&theirs).filter(|(a, b)| a != b).collect();
    assert!(differences.is_empty(), "ours, MPICH's: {differences:#?}");
}

fn lacks_nothing_of([mpich]: [PathBuf; 1]) {
    let text = fs::read_to_string(mpich.join("include/mpi_abi.h")).unwrap();
    let ours: BTreeSet<_> = probes(true).into_iter().map(|(name, _)| name).collect();
    let is_private = |word: &str| {
        let is_tag = word.starts_with("MPI_T_") && word.ends_with("_t");
        let is_field = ["MPI_SOURCE", "MPI_TAG", "MPI_ERROR", "MPI_internal"].contains(&word);
        is_tag || is_field || word.starts_with("MPI_ABI_") || word == "MPI_H_ABI"
    };
    let code = text
        .split("/*")
        .map(|part| part.split_once("*/").map_or(part, |(_, code)| code));
    let lacking: BTreeSet<_> = code
        .flat_map(|code| code.split(|c: char| !c.is_alphanumeric() && c != '_'))
        .filter(|word| word.starts_with("MPI_") || word.starts_with("PMPI_"))
        .filter(|word| !is_private(word) && !ours.contains(*word))
        .collect();
    assert!(lacking.is_empty(), "{lacking:?}");
}
