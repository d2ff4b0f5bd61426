//! `mpiexec --use-mpi`: the programs of every MPI, on the library of every other.
//!
//! The other MPIs come from `scripts/install-peers`. A test whose MPI is missing is reported as
//! ignored, except when `CI=true`, where it fails.

mod adapt;
mod auto;
mod compression;
mod fortran;
mod imposed;
mod mpis;
mod pairings;
mod pmix_port;
mod profiler;
mod sparse;
mod store;
mod through_ssh;

use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};
use support::Outcome;

use mpis::Mpi;

const TWO_NODES: [&str; 4] = ["--launcher", "fork", "--hosts", "a:2,b:1"];

fn main() -> ExitCode {
    let mut trials = pairings::trials();
    trials.extend(adapt::trials());
    trials.extend(auto::trials());
    trials.extend(compression::trials());
    trials.extend(imposed::trials());
    trials.extend(store::trials());
    trials.extend(through_ssh::trials());
    trials.extend(pmix_port::trials());
    trials.extend(fortran::trials());
    trials.extend(profiler::trials());
    trials.extend(sparse::trials());
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn trial(name: String, needs: &[&Mpi], test: impl FnOnce() + Send + 'static) -> Trial {
    let is_missing = needs.iter().any(|mpi| !mpi.is_installed());
    let trial = Trial::test(name, move || {
        test();
        Ok(())
    });
    trial.with_ignored_flag(is_missing && !support::is_ci())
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
