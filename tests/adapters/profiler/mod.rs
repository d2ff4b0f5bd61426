//! `mpiexec --profile`: exact figures for known programs of every ABI, and the page of any job.

mod endings;
mod known;
mod page;
mod programs;

use libtest_mimic::Trial;
use support::{Job, has_gfortran, peer_variables};

use crate::mimic::Needs;
use crate::mpis::{MPICH_4, MPICH_5, MUSTER, Mpi, OPEN_MPI_4, OPEN_MPI_5, mpiexec};
use crate::{TWO_NODES, trial};
use page::{Page, profile};

/// A binary's MPI, and the library that it runs on.
static PAIRINGS: [(&Mpi, &Mpi); 9] = [
    (&MUSTER, &MUSTER),
    (&MPICH_4, &MPICH_4),
    (&MPICH_5, &MPICH_5),
    (&OPEN_MPI_4, &OPEN_MPI_4),
    (&OPEN_MPI_5, &OPEN_MPI_5),
    (&MPICH_4, &MUSTER),
    (&OPEN_MPI_4, &MUSTER),
    (&MUSTER, &MPICH_5),
    (&OPEN_MPI_4, &MPICH_5),
];

pub fn trials() -> Vec<Trial> {
    let mut trials = programs::trials();
    trials.extend(endings::trials());
    for (binary, library) in PAIRINGS {
        let name = |what: &str| {
            format!("profiler::{}_on_{}_{what}", binary.name, library.name).replace('-', "_")
        };
        let needs = [binary, library];
        trials.push(trial(name("c"), &needs, move || {
            known::assert_c(&run_known(binary, library, "known.c", &[]));
        }));
        if library.name == MUSTER.name {
            trials.push(trial(name("across_nodes"), &needs, move || {
                known::assert_c(&run_known(binary, library, "known.c", &TWO_NODES));
            }));
        }
        if binary.has_modules {
            let trial = trial(name("fortran"), &needs, move || {
                known::assert_fortran(&run_known(binary, library, "known.f90", &[]));
            });
            trials.push(trial.needs(has_gfortran()));
        }
    }
    trials
}

/// A launcher under which the programs of this MPI find their own library.
fn on_own(mpi: &Mpi) -> Job {
    if mpi.name == MUSTER.name {
        return mpiexec();
    }
    let job = mpiexec().env("LD_LIBRARY_PATH", mpi.prefix().join("lib"));
    // Open MPI 4 knows only this name for shared memory.
    let job = job.env("OMPI_MCA_btl", "self,vader");
    job.with(|command| command.envs(peer_variables(mpi.name)))
}

fn run_known(binary: &Mpi, library: &Mpi, source: &str, flags: &[&str]) -> Page {
    let program = binary.program(&format!("profiler/{source}"), &[]);
    let launcher = match binary.name == library.name {
        true => on_own(binary),
        false => library.imposed(),
    };
    let (outcome, page) = profile(launcher.args(flags), |job| {
        job.ranks(3).arg(program).arg("written")
    });
    outcome.assert_success();
    page.assert_ran_on(library.vendor);
    page
}

/// Two ranks of `scenes.c`.
fn scene(mpi: &Mpi, name: &str) -> impl FnOnce(Job) -> Job {
    let program = mpi.program("profiler/scenes.c", &["-pthread"]);
    move |job| job.ranks(2).arg(program).arg(name)
}
