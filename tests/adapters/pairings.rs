//! The shared programs, in every pairing. Each is told which library it must find itself on.

use libtest_mimic::Trial;
use support::{Scratch, has_gfortran};

use crate::mimic::Needs;
use crate::mpis::{INTEL_MPI, MPICH_4, MPICH_5, MUSTER, Mpi, OPEN_MPI_4, OPEN_MPI_5};
use crate::{TWO_NODES, assert_ran_on, trial};

static BINARIES: [&Mpi; 5] = [&MUSTER, &MPICH_4, &OPEN_MPI_4, &MPICH_5, &OPEN_MPI_5];
static LIBRARIES: [&Mpi; 3] = [&MUSTER, &MPICH_5, &OPEN_MPI_5];

const PROGRAMS: [(&str, &str); 4] = [
    ("c", "traps"),
    ("mpif_h", "include.f"),
    ("use_mpi", "module.f90"),
    ("use_mpi_f08", "modern.f90"),
];

pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    for binary in BINARIES {
        for library in LIBRARIES {
            let name = |what: &str| {
                format!("pairings::{}_on_{}_{what}", binary.name, library.name).replace('-', "_")
            };
            let needs = [binary, library];
            for (binding, source) in PROGRAMS {
                if source.ends_with(".f90") && !binary.has_modules {
                    continue;
                }
                let trial = trial(name(binding), &needs, move || {
                    passes(binary, library, source)
                });
                trials.push(trial.needs(binding == "c" || has_gfortran()));
            }
            if [&MUSTER, &MPICH_4, &OPEN_MPI_4]
                .iter()
                .any(|it| it.name == binary.name)
            {
                trials.push(trial(name("across_nodes"), &needs, move || {
                    let job = library.imposed().args(TWO_NODES).arg(binary.which());
                    assert_ran_on(&job.run(), 3, library);
                }));
            }
        }
    }
    for library in [&INTEL_MPI, &OPEN_MPI_4] {
        let name = format!("pairings::muster_on_{}_c", library.name).replace('-', "_");
        let test = move || passes(&MUSTER, library, "traps");
        trials.push(trial(name, &[library], test));
    }
    trials
}

fn passes(binary: &Mpi, library: &Mpi, source: &str) {
    let scratch = Scratch::new();
    let job = library.imposed().current_dir(scratch.path()).ranks(2);
    let job = job.arg(binary.program(source, &[])).arg(library.vendor);
    job.run().assert_success();
}
