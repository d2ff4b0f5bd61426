//! `muster abi inspect`, on Muster itself and on what is no MPI.

use std::ffi::OsStr;
use std::fs;

use muster_abi_description::{Description, ready_made};
use support::{Job, Scratch, binary, muster};

fn inspect(what: impl AsRef<OsStr>) -> Job {
    muster().args(["abi", "inspect"]).arg(what)
}

#[test]
fn muster_has_the_abi_that_its_table_describes() {
    let scratch = Scratch::new();
    let temporary = scratch.join("it's a, b");
    fs::create_dir(&temporary).unwrap();
    let file = scratch.join("muster.toml");
    let job = inspect(binary("mpicc")).arg("-o").arg(&file);
    job.env("TMPDIR", &temporary)
        .run()
        .assert_success()
        .assert_stdout("");
    assert_eq!(fs::read_dir(temporary).unwrap().count(), 0);

    let mut found = Description::read(&file).unwrap();
    assert!(found.library.path.as_ref().unwrap().is_file());
    found.forget_paths();
    found.name = "standard".into();
    let modules = std::mem::take(&mut found.fortran.as_mut().unwrap().modules);
    assert!(modules.f08.by_descriptor.contains("_f08ts_"));
    let is_extension = |name: &String| name.starts_with("MPIX_");
    assert_eq!(found.functions.extract_if(.., is_extension).count(), 3);
    assert_eq!(found, ready_made("standard").unwrap());
}

#[test]
fn a_ready_made_description_or_a_file_is_printed_as_it_is() {
    let scratch = Scratch::new();
    let text = ready_made("openmpi").unwrap().to_toml();
    inspect("openmpi")
        .run()
        .assert_success()
        .assert_stdout(&text);
    let file = scratch.write("saved", format!("# A comment.\n{text}"));
    inspect(file).run().assert_success().assert_stdout(&text);
}

#[test]
fn what_is_no_mpi_is_refused_with_the_cause() {
    let scratch = Scratch::new();
    for (given, cause) in [
        ("no-such-mpicc".into(), "or one of standard, mpich, openmpi"),
        (scratch.path().into(), "is a directory"),
        (scratch.join("absent.toml"), "cannot read"),
        (
            scratch.write("empty.toml", ""),
            "empty.toml: missing field `format`",
        ),
        (
            scratch.write("broken.toml", "format = 1\nname =\n"),
            "broken.toml, line 2: ",
        ),
        (scratch.write("binary", b"\xff\xc0"), "not UTF-8"),
        (scratch.script("silent", ":"), "did not preprocess mpi.h"),
        (
            scratch.script("failing", "echo no licence >&2; exit 3"),
            "exit status: 3\n  no licence",
        ),
    ] {
        let outcome = inspect(given).run();
        outcome
            .assert_code(2)
            .assert_stdout("")
            .assert_stderr_contains(cause);
    }
}
