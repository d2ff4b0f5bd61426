//! `--use-mpi auto` and `own`: a program keeps its library where the loader finds it.

use std::path::PathBuf;

use support::{Job, Outcome, Scratch};

use crate::mpis::{MPICH_4, MPICH_5, MUSTER, OPEN_MPI_4, mpiexec, source};
use crate::{TWO_NODES, assert_ran_on};

crate::trials! {
    a_program_without_its_library_runs_on_muster_and_is_told_once: [MPICH_4, OPEN_MPI_4];
    a_library_that_is_found_is_kept_without_a_word: [MPICH_4, MPICH_5];
    one_node_without_the_library_moves_the_whole_job: [MPICH_4];
    programs_of_two_mpis_both_run_on_muster: [MPICH_5];
    settings_that_another_mpi_ignores_are_named: [MPICH_4, MPICH_5];
    a_wrapped_program_moves_with_the_rest: [MPICH_4];
    a_spawned_job_follows_its_parent: [MPICH_4];
    a_library_may_be_needed_through_another: [MPICH_4];
    a_library_that_only_the_loader_finds_is_kept: [MPICH_4];
    a_muster_program_from_elsewhere_runs_here: [];
    own_never_adapts: [MPICH_4];
    behind_a_wrapper_the_failure_names_the_cure: [MPICH_4];
    an_mpi_without_an_adapter_is_named: [];
    other_jobs_get_no_variable: [];
}

#[track_caller]
fn assert_told(outcome: &Outcome, library: &str) {
    let lines: Vec<_> = outcome.stderr.lines().collect();
    let is_right = |line: &str| {
        line.starts_with("mpiexec: running on Muster: ")
            && line.contains(&format!("needs {library},"))
    };
    assert!(matches!(lines[..], [line] if is_right(line)), "{outcome}");
}

fn a_program_without_its_library_runs_on_muster_and_is_told_once() {
    for (mpi, library) in [(&MPICH_4, "libmpich.so.12"), (&OPEN_MPI_4, "libmpi.so.40")] {
        for nodes in [&[][..], &TWO_NODES] {
            let outcome = mpiexec().args(nodes).ranks(3).arg(mpi.which()).run();
            assert_told(assert_ran_on(&outcome, 3, &MUSTER), library);
        }
    }
}

fn a_library_that_is_found_is_kept_without_a_word() {
    let job = mpiexec().env("LD_LIBRARY_PATH", MPICH_4.prefix().join("lib"));
    assert_ran_on(&job.ranks(2).arg(MPICH_4.which()).run(), 2, &MPICH_4).assert_stderr("");
    let job = mpiexec().args(TWO_NODES).args(["--fan-out", "1"]);
    assert_ran_on(&job.arg(MPICH_5.which()).run(), 3, &MPICH_5).assert_stderr("");
}

fn one_node_without_the_library_moves_the_whole_job() {
    for lacking in ["a", "c"] {
        let mut job = mpiexec().args(["--launcher", "fork", "--fan-out", "1"]);
        for host in ["a", "b", "c"] {
            job = job.args((host != "a").then_some(":")).args(["-host", host]);
            if host != lacking {
                job = (job.args(["-env", "LD_LIBRARY_PATH"])).arg(MPICH_4.prefix().join("lib"));
            }
            job = job.ranks(1).arg(MPICH_4.which());
        }
        let outcome = job.run();
        assert_told(assert_ran_on(&outcome, 3, &MUSTER), "libmpich.so.12");
        outcome.assert_stderr_contains(&format!("does not find on {lacking}\n"));
    }
}

fn programs_of_two_mpis_both_run_on_muster() {
    for hosts in ["a:2", "a:1,b:1"] {
        for pair in [[&MPICH_5, &MUSTER], [&MUSTER, &MPICH_5]] {
            let job = mpiexec().args(["--launcher", "fork", "-hosts", hosts]);
            let job = job.ranks(1).arg(pair[0].which()).arg(":");
            let outcome = job.ranks(1).arg(pair[1].which()).run();
            for text in ["running on Muster: ", "libmpi.so.12", "libmpi_abi.so.1"] {
                assert_ran_on(&outcome, 2, &MUSTER).assert_stderr_contains(text);
            }
        }
    }
}

fn settings_that_another_mpi_ignores_are_named() {
    for (flag, nodes) in [("--check", &[][..]), ("--compress=lz4", &TWO_NODES)] {
        let job = || mpiexec().arg(flag).args(nodes).ranks(3);
        let outcome = job().arg(MPICH_5.which()).run();
        let line = format!("{} has no effect on ", flag.trim_end_matches("=lz4"));
        assert_ran_on(&outcome, 3, &MPICH_5).assert_stderr_contains(&line);
        assert_ran_on(&job().arg(MUSTER.which()).run(), 3, &MUSTER).assert_stderr("");
    }
    let adapter = support::library_directory().join("muster/mpich");
    let job = mpiexec().arg("--check").env("LD_LIBRARY_PATH", adapter);
    assert_ran_on(&job.ranks(2).arg(MPICH_4.which()).run(), 2, &MUSTER).assert_stderr("");
}

fn a_wrapped_program_moves_with_the_rest() {
    let job = mpiexec().args(["--launcher", "fork", "-host", "a"]);
    let job = job.arg(MPICH_4.which()).args([":", "-host", "b"]);
    let job = (job.args(["-env", "LD_LIBRARY_PATH"])).arg(MPICH_4.prefix().join("lib"));
    let outcome = job.arg("env").arg(MPICH_4.which()).run();
    assert_told(assert_ran_on(&outcome, 2, &MUSTER), "libmpich.so.12");
}

fn a_spawned_job_follows_its_parent() {
    let outcome = mpiexec().arg(MPICH_4.which()).arg("spawn").run();
    outcome
        .assert_success()
        .assert_lines(["0 of 1 on Muster"; 2]);
    assert_told(&outcome, "libmpich.so.12");
}

/// A program that needs only `lib/libwhich.so`, which has its `main` and is linked with `flags`.
fn through_a_library(scratch: &Scratch, flags: &[&str]) -> PathBuf {
    scratch.write("lib/.keep", "");
    let job = MPICH_4.compiler("mpicc").current_dir(scratch.path());
    let job = job.arg(source("which.c")).args(flags);
    let job = job.args(["-shared", "-fPIC", "-o", "lib/libwhich.so"]);
    job.run().assert_success();
    let job = Job::new("cc").current_dir(scratch.path());
    let job = job.args([
        "-Llib",
        "-lwhich",
        "-Wl,-rpath,$ORIGIN/lib",
        "-o",
        "program",
    ]);
    let job = job.arg("-Wl,--allow-shlib-undefined");
    job.run().assert_success();
    scratch.join("program")
}

fn a_library_may_be_needed_through_another() {
    let scratch = Scratch::new();
    let job = mpiexec().ranks(2).arg(through_a_library(&scratch, &[]));
    assert_told(assert_ran_on(&job.run(), 2, &MUSTER), "libmpich.so.12");
}

/// Only the loader knows what `$PLATFORM` is.
fn a_library_that_only_the_loader_finds_is_kept() {
    let scratch = Scratch::new();
    let flags = ["-Wl,--disable-new-dtags,-rpath,$ORIGIN/../$PLATFORM"];
    let program = through_a_library(&scratch, &flags);
    for platform in [std::env::consts::ARCH, "haswell", "xeon_phi"] {
        std::os::unix::fs::symlink(MPICH_4.prefix().join("lib"), scratch.join(platform)).unwrap();
    }
    assert_ran_on(&mpiexec().ranks(2).arg(program).run(), 2, &MPICH_4).assert_stderr("");
}

fn a_muster_program_from_elsewhere_runs_here() {
    let scratch = Scratch::new();
    let job = MUSTER
        .compiler("mpicc")
        .env("XDG_DATA_HOME", scratch.join("gone"));
    let job = job
        .arg(source("which.c"))
        .arg("-o")
        .arg(scratch.join("which"));
    job.run().assert_success();
    std::fs::remove_dir_all(scratch.join("gone")).unwrap();
    let outcome = mpiexec().ranks(2).arg(scratch.join("which")).run();
    assert_told(assert_ran_on(&outcome, 2, &MUSTER), "libmpi_abi.so.1");
}

fn own_never_adapts() {
    let job = mpiexec().args(["--use-mpi", "own"]).arg(MPICH_4.which());
    let outcome = job.run();
    (outcome.assert_code(127)).assert_stderr_contains("libmpich.so.12: cannot open");
    assert!(!outcome.stderr.contains("muster\n"), "{outcome}");
}

fn behind_a_wrapper_the_failure_names_the_cure() {
    let job = mpiexec().args(TWO_NODES).arg("env").arg(MPICH_4.which());
    let outcome = job.run();
    let lines = outcome.assert_code(127).stderr.lines();
    let cures: Vec<_> = lines
        .filter(|it| it.ends_with("--use-mpi muster"))
        .collect();
    let is_right = |line: &str| line.starts_with("mpiexec: libmpich.so.12 is missing");
    assert!(matches!(cures[..], [line] if is_right(line)), "{outcome}");
}

fn an_mpi_without_an_adapter_is_named() {
    let scratch = Scratch::new();
    scratch.write("main.c", "int main(void) { return 0; }");
    for flags in [
        "-shared -fPIC -Wl,-soname,libmpi.so.20 -o old.so",
        "-Wl,--no-as-needed old.so -o program",
    ] {
        let job = Job::new("cc").current_dir(scratch.path()).arg("main.c");
        job.args(flags.split(' ')).run().assert_success();
    }
    for (choice, status) in [("auto", 127), ("muster", 2)] {
        let job = mpiexec().args(["--use-mpi", choice]).ranks(2);
        let outcome = job.arg(scratch.join("program")).run();
        (outcome.assert_code(status)).assert_stderr_contains("libmpi.so.20, for which there is no");
        assert_eq!(outcome.stderr.lines().count(), 1, "{outcome}");
    }
}

fn other_jobs_get_no_variable() {
    let report = "echo \"[$LD_AUDIT$MUSTER_LOADER$GLIBC_TUNABLES]\"";
    let outcome = mpiexec().args(["sh", "-c", report]).run();
    outcome.assert_stdout("[]\n").assert_stderr("");
    let job = mpiexec().env("LD_DEBUG", "files").arg(MUSTER.which());
    let outcome = job.run();
    assert_ran_on(&outcome, 1, &MUSTER).assert_stderr_contains("file=libmpi_abi.so.1");
    assert!(!outcome.stderr.contains("guide.so"), "{outcome}");
}
