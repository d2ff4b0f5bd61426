//! The files of an installed tree, the sonames and symbols of its libraries, and what its headers
//! declare beside the standard ABI.

use std::fs;
use std::path::Path;

use support::{Job, Scratch, muster, promises};

#[test]
fn promised_files_sonames_and_symbols_are_installed() {
    let tree = Scratch::new();
    let install = muster().env("MUSTER_FC", "no-such-compiler");
    let install = install.args(["install", "--prefix"]).arg(tree.path());
    install.run().assert_success();

    let mut files = Vec::new();
    for directory in [
        "bin",
        "include",
        "lib",
        "lib/pkgconfig",
        "lib/muster/bproc",
        "lib/muster/mpich",
        "lib/muster/openmpi",
    ] {
        for entry in fs::read_dir(tree.join(directory)).unwrap() {
            let entry = entry.unwrap();
            let (path, name) = (entry.path(), entry.file_name().into_string().unwrap());
            if name.contains(".so.") {
                files.push(format!("{directory}/{name} soname {}", soname(&path)));
                let family = directory.strip_prefix("lib/muster/").unwrap_or("muster");
                promises::keep(&format!("symbols/{family}/{name}"), symbols(&path));
            }
            files.extend(path.is_file().then(|| format!("{directory}/{name}")));
        }
    }
    promises::keep("files", files);

    // The rest of a command's dynamic symbols are the C library's.
    let of_mpiexec = symbols(&tree.join("bin/mpiexec")).into_iter();
    let for_debuggers = of_mpiexec.filter(|name| name.starts_with("MPIR_"));
    promises::keep("symbols/mpiexec", for_debuggers);

    let header = |name: &str| tree.join("include").join(name);
    let pmi = declarations(&header("pmi.h"), &["PMI_"]);
    let extensions = declarations(&header("mpi.h"), &["MPIX_", "MUSTER_EXTENSIONS"]);
    promises::keep("declarations", [pmi, extensions].concat());
}

/// `readelf` and `nm` come with the linker.
fn inspect(tool: &str, flags: &[&str], file: &Path) -> String {
    let job = Job::new(tool).args(flags).arg(file).env("LC_ALL", "C");
    job.run().assert_success().stdout.clone()
}

fn soname(library: &Path) -> String {
    let dynamic = inspect("readelf", &["--dynamic"], library);
    let (_, rest) = dynamic.split_once("soname: [").expect("it has a soname");
    rest[..rest.find(']').unwrap()].into()
}

/// The macros, types and functions that mention one of `words`, each on one line.
fn declarations(header: &Path, words: &[&str]) -> Vec<String> {
    let macros = inspect("cc", &["-E", "-dM"], header);
    let code = inspect("cc", &["-E", "-P"], header);
    // The members of a structure stay with it.
    let code = code.replace(";\n ", "; ").replace(";\n}", "; }");
    let is_wanted = |text: &&str| words.iter().any(|word| text.contains(word));
    let all = macros.lines().chain(code.split(";\n")).filter(is_wanted);
    let on_one_line = |text: &str| Vec::from_iter(text.split_whitespace()).join(" ");
    // `#` would start a comment.
    let all = all.map(|text| on_one_line(text.trim_start_matches('#')));
    all.filter(|it| !it.ends_with("_INCLUDED")).collect()
}

/// Data comes with its size in bytes, since a program may hold a copy of it.
fn symbols(library: &Path) -> Vec<String> {
    let table = inspect("nm", &["-DP", "--defined-only", "--radix=d"], library);
    let entry = |line: &str| match Vec::from_iter(line.split_whitespace())[..] {
        [name, "B" | "D" | "R" | "V", _, size] => format!("{name} {size}"),
        [name, ..] => name.to_owned(),
        [] => unreachable!("nm prints no empty line"),
    };
    table.lines().map(entry).collect()
}
