//! Getting from Muster's executables to a running program: the compiler wrappers, the libraries
//! that they unpack, and the tree that `muster install` writes.

mod by_hand;
mod command;
mod example;
mod inspect;
mod manual;
mod readme;
mod tree;
mod unpacking;
mod upgrade;
mod wrapper;

use std::fs;
use std::path::{Path, PathBuf};

use support::{Job, muster, repository};

#[track_caller]
fn install(prefix: &Path) {
    // Building the Fortran modules would take most of each test's time.
    let job = muster().env("MUSTER_FC", "no-such-compiler");
    let job = job.args(["install", "--prefix"]).arg(prefix);
    job.run().assert_success();
}

/// Compiles the program that prints its library's path. It calls no MPI that needs a launcher.
#[track_caller]
fn compile_locator(wrapper: Job, executable: &Path) {
    let source = repository("tests/install/programs/locate.c");
    let job = wrapper.arg(source).arg("-ldl").arg("-o").arg(executable);
    job.run().assert_success();
}

/// The library that a locator loads when its environment is empty.
#[track_caller]
fn library_of(locator: &Path) -> PathBuf {
    let outcome = Job::new(locator).with(|command| command.env_clear()).run();
    fs::canonicalize(outcome.assert_success().stdout.trim_end()).unwrap()
}

/// Directory names that a careless `-Wl`, quote or pkg-config file would break on.
const AWKWARD_NAMES: [&str; 3] = ["two words", "a,b", "it's \"#1\" `\\!"];
