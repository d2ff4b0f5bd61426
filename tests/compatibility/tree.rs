//! The files of an installed tree, and the sonames and symbols of its libraries.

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
}

/// `readelf` and `nm` come with the linker.
fn inspect(tool: &str, flags: &[&str], library: &Path) -> String {
    let job = Job::new(tool).args(flags).arg(library).env("LC_ALL", "C");
    job.run().assert_success().stdout.clone()
}

fn soname(library: &Path) -> String {
    let dynamic = inspect("readelf", &["--dynamic"], library);
    let (_, rest) = dynamic.split_once("soname: [").expect("it has a soname");
    rest[..rest.find(']').unwrap()].into()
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
