//! Only a job that may need PMIx has a port for it.

use std::path::Path;

use support::{Job, Scratch, binary};

use crate::assert_ran_on;
use crate::mpis::{MPICH_4, MPICH_5, MUSTER, OPEN_MPI_4, OPEN_MPI_5, mpiexec, source};

crate::trials! {
    it_is_closed_to_programs_that_are_known_to_speak_pmi: [MPICH_4, MPICH_5, OPEN_MPI_5];
    it_is_open_to_an_mpich_that_may_lead_to_libpmix: [MPICH_4];
    an_open_mpi_that_was_not_expected_stops_and_says_why: [OPEN_MPI_4, OPEN_MPI_5];
}

#[track_caller]
fn assert_port(job: Job, flags: &str, program: &Path, state: &str) {
    let outcome = job.args(flags.split_whitespace()).arg(program).run();
    outcome.assert_success().assert_lines([state]);
}

fn it_is_closed_to_programs_that_are_known_to_speak_pmi() {
    for (mpi, flags, state) in [
        (&MUSTER, "", "closed"),
        (&MPICH_5, "", "closed"),
        (&MPICH_4, "", "closed"),
        (&OPEN_MPI_5, "--use-mpi muster env", "closed"),
        (&OPEN_MPI_5, "", "open"),
        (&MUSTER, "env", "open"),
        (&MUSTER, "--use-mpi own", "open"),
        (&MUSTER, "-env LD_PRELOAD libm.so.6", "open"),
        (&MUSTER, "true :", "open"),
    ] {
        assert_port(mpiexec(), flags, &mpi.program("port.c", &[]), state);
    }
}

fn it_is_open_to_an_mpich_that_may_lead_to_libpmix() {
    let scratch = Scratch::new();
    scratch.write("mpi.c", "int MPI_Initialized(int *flag) { return 0; }");
    let cc = |words: &str| {
        let job = Job::new("cc").current_dir(scratch.path());
        job.arg("-Wl,--no-as-needed").args(words.split(' '))
    };
    let libraries = [
        "-shared -xc /dev/null -o libpmix.so.2",
        "-shared -fPIC mpi.c -L. -l:libpmix.so.2 -o libmpi.so.12",
    ];
    for words in libraries {
        cc(words).run().assert_success();
    }
    let job = cc("-L. -l:libmpi.so.12 -Wl,-rpath-link,. -I").arg(MPICH_4.prefix().join("include"));
    job.arg(source("port.c")).run().assert_success();
    let port_is = |state| {
        let job = mpiexec().env("LD_LIBRARY_PATH", scratch.path());
        assert_port(job, "", &scratch.join("a.out"), state);
    };
    port_is("open");
    let plain = cc("-shared -fPIC mpi.c -o libmpi.so.12");
    plain.run().assert_success();
    port_is("closed");
    scratch.write(muster_launcher::ADAPTER_RECORD, "");
    port_is("open");
}

/// A program of Muster's starts it, so that each rank would be a job of its own.
fn an_open_mpi_that_was_not_expected_stops_and_says_why() {
    let front = MUSTER.program("port.c", &[]);
    for mpi in [&OPEN_MPI_4, &OPEN_MPI_5] {
        let scratch = Scratch::new();
        let job = || mpi.with_modules(mpiexec()).env("TMPDIR", scratch.path());
        let outcome = job().arg(&front).arg(mpi.which()).run();
        outcome.assert_failure().assert_stdout("");
        outcome.assert_stderr_contains("--use-mpi=own");
        let cured = job().arg("--use-mpi=own").ranks(2).arg(&front);
        assert_ran_on(&cured.arg(mpi.which()).run(), 2, mpi);
        let nested = job().arg(&front).arg(binary("mpiexec")).ranks(2);
        assert_ran_on(&nested.arg(mpi.which()).run(), 2, mpi);
    }
}
