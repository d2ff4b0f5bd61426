//! `muster install`: a whole tree, which needs nothing outside itself.
//!
//! Everything is gathered before the first file is written. Libraries go in before commands, so
//! a new `mpicc` never meets an old library.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path};

use crate::error::{Error, Result, print, unwritable};
use crate::files::Entry;
use crate::wrapper::{Flags, NEW_TAGS, install_modules};
use crate::{VERSION, bproc, manual, payload, tree};

/// Each command, and the flag that makes it name its version.
const COMMANDS: &[(&str, &str)] = &[
    ("muster", "--version"),
    ("mpiexec", "--version"),
    ("beomap", "--version"),
    ("mpicc", "-showme:version"),
    ("mpicxx", "-showme:version"),
    ("mpifort", "-showme:version"),
];

const LINKS: &[(&str, &str)] = &[
    ("bin/mpirun", "mpiexec"),
    ("bin/mpic++", "mpicxx"),
    ("bin/mpif90", "mpifort"),
    ("bin/mpif77", "mpifort"),
    ("lib/pkgconfig/mpi-fort.pc", "muster-fort.pc"),
    ("lib/pkgconfig/mpi.pc", "muster.pc"),
    ("lib/pkgconfig/mpi-c.pc", "muster.pc"),
    ("lib/pkgconfig/mpi-cxx.pc", "muster.pc"),
    ("share/man/man1/mpirun.1", "mpiexec.1"),
    ("share/man/man1/mpicxx.1", "mpicc.1"),
    ("share/man/man1/mpic++.1", "mpicc.1"),
    ("share/man/man1/mpif90.1", "mpifort.1"),
    ("share/man/man1/mpif77.1", "mpifort.1"),
    ("share/bash-completion/completions/mpirun", "mpiexec"),
    (
        "share/fish/vendor_completions.d/mpirun.fish",
        "mpiexec.fish",
    ),
];

pub(crate) fn install(prefix: &Path) -> Result<()> {
    let root = path::absolute(prefix).map_err(unwritable(prefix))?;
    tree::check_searchable(&root)?;

    let mut entries = payload::adapters();
    entries.extend(payload::entries());
    entries.push(pkg_config("muster", &root, &Flags::new(&root)));
    entries.extend(bproc::entries(&root));
    entries.extend(commands()?);
    entries.extend(manual::pages());
    entries.extend(manual::completions());
    entries.extend(LINKS.iter().map(|(path, to)| Entry::link(path, to)));
    for entry in entries {
        entry.write_in(&root)?;
    }
    install_fortran(&root)?;
    let bin = root.join("bin");
    print(format!(
        "Installed Muster {VERSION}. To use it, put {} on your PATH.\n",
        bin.display()
    ))
}

/// pkg-config cannot build modules when they are first needed, so it gets those of the compiler at
/// hand. Having none is no fault.
fn install_fortran(root: &Path) -> Result<()> {
    let modules = install_modules(root).inspect_err(|error| {
        if !matches!(error, Error::Compiler { .. }) {
            eprintln!("muster: {error}\nnote: mpi-fort.pc will serve mpif.h only");
        }
    });
    let flags = Flags::for_fortran(root, modules.ok().as_deref());
    pkg_config("muster-fort", root, &flags).write_in(root)
}

fn commands() -> Result<Vec<Entry>> {
    let copy = |&(name, version_flag): &(&str, &str)| tree::command(name, version_flag);
    COMMANDS.iter().map(copy).collect()
}

fn pkg_config(name: &str, root: &Path, flags: &Flags) -> Entry {
    let description = env!("CARGO_PKG_DESCRIPTION");
    // pkgconf joins adjacent linker flags, and then does not escape the spaces in them.
    let mut link = flags.link.clone();
    link.sort_by_key(|flag| flag == NEW_TAGS);
    let lines = [
        pkg_config_line("prefix=", &[root.into()]),
        pkg_config_line("includedir=", &[root.join("include").into()]),
        pkg_config_line("libdir=", &[root.join("lib").into()]),
        format!("\nName: Muster\nDescription: {description}\nVersion: {VERSION}\n").into(),
        pkg_config_line("Cflags: ", &flags.compile),
        pkg_config_line("Libs: ", &link),
    ];
    Entry::data(format!("lib/pkgconfig/{name}.pc"), lines.concat())
}

fn pkg_config_line(key: &str, words: &[OsString]) -> Vec<u8> {
    let escape = |word: &OsString| -> Vec<u8> {
        let backslash = |byte: &u8| b" \t\"'\\#".contains(byte).then_some(b'\\');
        let bytes = word.as_bytes().iter();
        let escaped = bytes.flat_map(|byte| [backslash(byte), Some(*byte)]);
        escaped.flatten().collect()
    };
    let words: Vec<Vec<u8>> = words.iter().map(escape).collect();
    [key.into(), words.join(&b' '), b"\n".into()].concat()
}
