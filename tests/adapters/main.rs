//! `mpiexec --use-mpi`: the programs of every MPI, on the library of every other.
//!
//! The other MPIs come from `scripts/install-peers`. A test whose MPI is missing is reported as
//! ignored, except when `CI=true`, where it fails.

mod adapt;
mod auto;
mod compression;
mod fortran;
mod imposed;
#[path = "../support/mimic.rs"]
mod mimic;
mod mpis;
mod pairings;
mod pmix_port;
mod profiler;
mod sparse;
mod store;
mod through_ssh;

use std::process::ExitCode;

use libtest_mimic::Trial;
use support::Outcome;

use mimic::Needs;
use mpis::Mpi;

const TWO_NODES: [&str; 4] = ["--launcher", "fork", "--hosts", "a:2,b:1"];

fn main() -> ExitCode {
    mimic::run([
        pairings::trials(),
        adapt::trials(),
        auto::trials(),
        compression::trials(),
        imposed::trials(),
        store::trials(),
        through_ssh::trials(),
        pmix_port::trials(),
        fortran::trials(),
        profiler::trials(),
        sparse::trials(),
    ])
}

fn trial(name: String, needs: &[&Mpi], test: impl FnOnce() + Send + 'static) -> Trial {
    mimic::new(name, test).needs(needs.iter().all(|mpi| mpi.is_installed()))
}

/// Declares a module's `trials`: each function, and the MPIs that it needs.
macro_rules! trials {
    ($($test:ident: [$($mpi:ident),*];)*) => {
        pub fn trials() -> Vec<libtest_mimic::Trial> {
            let module = module_path!().trim_start_matches("adapters::");
            vec![$(crate::trial(format!("{module}::{}", stringify!($test)), &[$(&$mpi),*], $test)),*]
        }
    };
}
use trials;

/// `which.c` ran as one job of this size, on this library.
#[track_caller]
fn assert_ran_on<'a>(outcome: &'a Outcome, size: usize, library: &Mpi) -> &'a Outcome {
    let lines = (0..size).map(|rank| format!("{rank} of {size} on {}", library.vendor));
    outcome.assert_success().assert_lines(lines)
}
