//! Where a wrapper outside an installed tree puts its libraries.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use support::{Job, Scratch, binary, mpicc, repository};

use crate::{compile_locator, library_of};

/// A wrapper whose home is a plain file, below which even root can make nothing.
fn homeless(scratch: &Scratch) -> Job {
    let job = mpicc().env_remove("XDG_DATA_HOME");
    let job = job.env("HOME", scratch.write("home", ""));
    job.env("TMPDIR", scratch.path())
}

#[test]
fn a_program_outlives_the_wrapper_that_built_it() {
    let scratch = Scratch::new();
    let (wrapper, locator) = (scratch.join("mpicc"), scratch.join("locate"));
    fs::copy(binary("mpicc"), &wrapper).unwrap();
    let job = Job::new(&wrapper).env_remove("XDG_DATA_HOME");
    compile_locator(job.env("HOME", scratch.path()), &locator);
    fs::remove_file(wrapper).unwrap();
    let data = scratch.join(".local/share/muster").canonicalize().unwrap();
    assert!(library_of(&locator).starts_with(data));
}

#[test]
fn many_first_uses_at_once_all_succeed() {
    let scratch = Scratch::new();
    let source = repository("tests/install/programs/locate.c");
    let start = |name: &str| {
        let job = mpicc().env("XDG_DATA_HOME", scratch.path()).arg(&source);
        job.args(["-ldl", "-o"]).arg(scratch.join(name)).spawn()
    };
    let names = ["a", "b", "c", "d", "e", "f"];
    for job in names.map(start) {
        job.wait().assert_success().assert_stderr("");
    }
    let libraries = names.map(|name| library_of(&scratch.join(name)));
    assert!(libraries.iter().all(|library| *library == libraries[0]));
}

#[test]
fn a_damaged_library_is_unpacked_again() {
    let scratch = Scratch::new();
    let locator = scratch.join("locate");
    let wrapper = || mpicc().env("XDG_DATA_HOME", scratch.path());
    compile_locator(wrapper(), &locator);
    let library = library_of(&locator);
    fs::write(&library, "").unwrap();
    wrapper().arg("-show").run().assert_success();
    assert_eq!(library_of(&locator), library);
}

#[test]
fn the_tree_of_another_build_is_neither_used_nor_changed() {
    let scratch = Scratch::new();
    scratch.write("old/lib/muster/build-id", "0.0.1-0");
    scratch.write("old/lib/libmpi_abi.so.1", "old");
    let (wrapper, locator) = (scratch.write("old/bin/mpicc", ""), scratch.join("locate"));
    fs::copy(binary("mpicc"), &wrapper).unwrap();
    compile_locator(
        Job::new(wrapper).env("XDG_DATA_HOME", scratch.path()),
        &locator,
    );
    let data = scratch.join("muster").canonicalize().unwrap();
    assert!(library_of(&locator).starts_with(data));
    assert_eq!(scratch.read("old/lib/libmpi_abi.so.1"), "old");
}

#[test]
fn without_a_writable_home_the_temporary_directory_serves_with_one_notice() {
    let scratch = Scratch::new();
    let first = homeless(&scratch).arg("-show").run();
    first
        .assert_success()
        .assert_stderr_contains("XDG_DATA_HOME");
    homeless(&scratch).arg("-show").run().assert_stderr("");

    let locator = scratch.join("locate");
    compile_locator(homeless(&scratch), &locator);
    assert!(library_of(&locator).starts_with(scratch.path().canonicalize().unwrap()));
}

#[test]
fn a_temporary_directory_that_others_can_write_is_refused() {
    let scratch = Scratch::new();
    // SAFETY: `geteuid` touches no memory and cannot fail.
    let shared = scratch.join(format!("muster-{}", unsafe { libc::geteuid() }));
    fs::create_dir(&shared).unwrap();
    fs::set_permissions(&shared, Permissions::from_mode(0o777)).unwrap();
    let outcome = homeless(&scratch).arg("-show").run();
    outcome.assert_code(1).assert_stderr_contains("not private");
    assert_eq!(fs::read_dir(shared).unwrap().count(), 0);
}
