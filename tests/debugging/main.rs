//! Stuck jobs, deadlocks, and ranks under gdb and valgrind.
//!
//! A test whose tool is missing is reported as ignored, except when `CI=true`, where it fails.

#[path = "../support/mimic.rs"]
mod mimic;
mod stuck;
mod tools;

use std::path::PathBuf;
use std::process::ExitCode;

use mimic::Needs;

/// Each with the command that it needs.
type Tests = &'static [(&'static str, fn(), &'static str)];

macro_rules! tests {
    ($($test:ident: $tool:literal;)*) => {
        pub const TESTS: crate::Tests = &[$((stringify!($test), $test, $tool)),*];
    };
}
use tests;

const TWO_NODES: &str = "--launcher fork --hosts a,b";

fn main() -> ExitCode {
    let mut trials = Vec::new();
    for (module, tests) in [("stuck", stuck::TESTS), ("tools", tools::TESTS)] {
        for &(name, test, tool) in tests {
            let trial = mimic::new(format!("{module}::{name}"), test);
            trials.push(trial.needs(support::has_command(tool)));
        }
    }
    mimic::run([trials])
}

fn program(name: &str) -> PathBuf {
    support::program(&format!("tests/debugging/programs/{name}.c"))
}

/// The flags are split at spaces.
fn mpiexec(flags: &str) -> support::Job {
    support::mpiexec().args(flags.split_whitespace())
}
