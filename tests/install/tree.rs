//! `muster install`.

use std::fs::{self, File};
use std::io::Read;

use support::{Job, Scratch, binary, muster};

use crate::{AWKWARD_NAMES, compile_locator, install, library_of};

#[test]
fn the_tree_has_commands_libraries_manuals_and_completions() {
    let scratch = Scratch::new();
    let job = muster().args(["install", "--prefix", "relative"]);
    job.current_dir(scratch.path()).run().assert_success();
    let root = scratch.join("relative").canonicalize().unwrap();
    for (directory, names) in [
        (
            "bin",
            "beomap mpic++ mpicc mpicxx mpiexec mpif77 mpif90 mpifort mpirun muster",
        ),
        ("include", "mpi.h mpif.h pmi.h"),
        ("lib", "libmuster_fortran.so libmuster_fortran.so.1"),
        ("lib", "libmpi_abi.so libmpi_abi.so.1 libpmi.so libpmi.so.0"),
        (
            "lib/pkgconfig",
            "mpi.pc mpi-c.pc mpi-cxx.pc mpi-fort.pc muster.pc",
        ),
        (
            "share/man/man1",
            "beomap.1 mpicc.1 mpiexec.1 mpif90.1 mpirun.1 muster.1 muster-install.1",
        ),
        (
            "share/bash-completion/completions",
            "beomap mpiexec mpirun muster",
        ),
        ("share/zsh/site-functions", "_beomap _mpiexec _muster"),
        (
            "share/fish/vendor_completions.d",
            "beomap.fish mpiexec.fish muster.fish",
        ),
    ] {
        for name in names.split(' ') {
            let file = fs::metadata(root.join(directory).join(name));
            assert!(file.is_ok_and(|file| file.len() > 0), "{directory}/{name}");
        }
    }
    assert!(
        scratch
            .read("relative/lib/pkgconfig/mpi.pc")
            .starts_with("prefix=/")
    );
}

#[test]
fn the_tree_needs_nothing_outside_itself_and_can_be_moved() {
    let scratch = Scratch::new();
    let mut prefix = scratch.join("first");
    install(&prefix);
    for name in AWKWARD_NAMES {
        fs::rename(prefix, scratch.join(name)).unwrap();
        prefix = scratch.join(name).canonicalize().unwrap();
        let locator = scratch.join("locate");
        let wrapper = Job::new(prefix.join("bin/mpicc"));
        compile_locator(wrapper.env("XDG_DATA_HOME", scratch.join("data")), &locator);
        assert_eq!(library_of(&locator), prefix.join("lib/libmpi_abi.so.1"));
        let job = Job::new(prefix.join("bin/mpirun")).ranks(2).arg(locator);
        assert_eq!(job.run().assert_success().sorted_lines().len(), 2);
    }
    assert!(!scratch.join("data").exists());
}

#[test]
fn installing_again_replaces_files_without_changing_those_in_use() {
    let scratch = Scratch::new();
    let library = scratch.write("lib/libmpi_abi.so.1", "old");
    scratch.write("lib/unrelated", "kept");
    let mut in_use = File::open(&library).unwrap();
    install(scratch.path());

    let mut old = String::new();
    in_use.read_to_string(&mut old).unwrap();
    assert_eq!(old, "old");
    assert!(fs::read(library).unwrap().starts_with(b"\x7fELF"));
    assert_eq!(scratch.read("lib/unrelated"), "kept");

    let over_itself = Job::new(scratch.join("bin/muster")).args(["install", "--prefix"]);
    over_itself.arg(scratch.path()).run().assert_success();
}

#[test]
fn another_mpis_launcher_is_not_installed_as_ours() {
    let scratch = Scratch::new();
    scratch.script("mpiexec", "echo HYDRA build details");
    fs::copy(binary("muster"), scratch.join("muster")).unwrap();
    let job = Job::new(scratch.join("muster")).args(["install", "--prefix"]);
    let outcome = job.arg(scratch.join("tree")).run();
    outcome
        .assert_code(1)
        .assert_stderr_contains("mpiexec is missing, or is not from Muster");
    assert!(!scratch.join("tree").exists());
}

#[test]
fn a_prefix_that_cannot_work_is_refused_with_the_reason() {
    let scratch = Scratch::new();
    for (prefix, reason) in [
        (scratch.join("a:b"), "loader cannot search"),
        (scratch.join("$LIB"), "loader cannot search"),
        (scratch.write("file", ""), "Not a directory"),
    ] {
        let outcome = muster().args(["install", "--prefix"]).arg(prefix).run();
        outcome.assert_code(1).assert_stderr_contains(reason);
    }
}

/// `readelf` and `nm` come with the linker.
#[test]
fn the_libraries_export_only_their_interface_and_load_only_the_c_library() {
    let scratch = Scratch::new();
    install(scratch.path());
    let inspect = |tool, flags: &[&str], file| {
        let job = Job::new(tool).args(flags).arg(scratch.join(file));
        job.env("LC_ALL", "C").run().assert_success().stdout.clone()
    };
    for (library, prefixes) in [
        (
            "lib/libmpi_abi.so.1",
            &["MPI_", "PMPI_", "MPIX_", "PMPIX_"][..],
        ),
        ("lib/libpmi.so.0", &["PMI_", "PMIX_"]),
    ] {
        let symbols = inspect("nm", &["-DP", "--defined-only"], library);
        assert!(
            symbols.contains(&format!("{}Init T", prefixes[0])),
            "{symbols}"
        );
        for symbol in symbols.lines() {
            let symbol = symbol.to_uppercase();
            assert!(
                prefixes.iter().any(|start| symbol.starts_with(start)),
                "{symbol}"
            );
        }
        let dynamic = inspect("readelf", &["--dynamic"], library);
        assert!(
            dynamic.contains("[libc.so.6]") && !dynamic.contains("libgcc_s"),
            "{dynamic}"
        );
    }
}
