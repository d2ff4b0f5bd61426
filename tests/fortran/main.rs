//! The Fortran bindings and `mpifort`.
//!
//! Without `gfortran` these tests are reported as ignored, except when `CI=true`, where they fail.

mod bindings;
mod completeness;
#[path = "../support/mimic.rs"]
mod mimic;
mod wrapper;

use std::path::PathBuf;
use std::process::ExitCode;

use mimic::Needs;

type Tests = &'static [(&'static str, fn())];

/// Declares a module's tests.
macro_rules! tests {
    ($($test:ident),* $(,)?) => {
        pub const TESTS: crate::Tests = &[$((stringify!($test), $test)),*];
    };
}
use tests;

fn main() -> ExitCode {
    let has_compiler = support::has_gfortran();
    let mut trials = Vec::new();
    for (module, tests) in [
        ("bindings", bindings::TESTS),
        ("completeness", completeness::TESTS),
        ("wrapper", wrapper::TESTS),
    ] {
        for &(name, test) in tests {
            let trial = mimic::new(format!("{module}::{name}"), test);
            trials.push(trial.needs(has_compiler));
        }
    }
    mimic::run([trials])
}

fn source(name: &str) -> PathBuf {
    support::repository("tests/fortran/programs").join(name)
}
