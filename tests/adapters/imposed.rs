//! `--use-mpi muster` and a path win, however a program comes by its library.

use std::ffi::OsStr;
use std::path::PathBuf;

use support::{Job, Scratch, binary, direct, muster};

use crate::assert_ran_on;
use crate::mpis::{MPICH_4, MPICH_5, MUSTER, OPEN_MPI_5, mpiexec, source};

crate::trials! {
    muster_beats_an_rpath_behind_a_script: [MPICH_5];
    muster_beats_a_library_that_is_loaded_late_by_its_path: [MPICH_5, OPEN_MPI_5];
    another_mpi_wins_behind_a_script: [MPICH_5];
    another_mpi_may_hook_the_adapters_dlopen: [MPICH_5];
    spawned_jobs_get_the_same_library: [MPICH_5];
    a_nested_launcher_chooses_for_itself: [MPICH_5];
    the_calls_of_a_deadlock_are_named_through_an_adapter: [MPICH_5];
    programs_without_mpi_are_unharmed: [];
    a_static_program_is_remarked_on: [];
    an_installed_tree_needs_no_helper: [MPICH_4];
}

fn cc(scratch: &Scratch, name: &str, source: impl AsRef<OsStr>, flags: &[&str]) -> PathBuf {
    let job = Job::new("cc").current_dir(scratch.path()).arg(source);
    job.args(flags).args(["-o", name]).run().assert_success();
    scratch.join(name)
}

fn muster_beats_an_rpath_behind_a_script() {
    let scratch = Scratch::new();
    let program = MPICH_5.program("which.c", &["-Wl,--disable-new-dtags"]);
    let script = scratch.script("wrapper", "LD_LIBRARY_PATH=$2 \"$1\"");
    let run = |job: Job| {
        let job = job.ranks(2).arg(&script).arg(&program);
        job.arg(MPICH_5.prefix().join("lib")).run()
    };
    assert_ran_on(&run(mpiexec()), 2, &MPICH_5);
    assert_ran_on(&run(MUSTER.imposed()), 2, &MUSTER).assert_stderr("");
    let job = mpiexec().env("MUSTER_USE_MPI", "muster").arg("-genvnone");
    assert_ran_on(&run(job), 2, &MUSTER);
}

fn muster_beats_a_library_that_is_loaded_late_by_its_path() {
    let scratch = Scratch::new();
    let late = cc(&scratch, "late", source("late.c"), &["-ldl"]);
    for mpi in [&MPICH_5, &OPEN_MPI_5] {
        let extension = mpi.program("which.c", &["-shared", "-fPIC"]);
        let link = mpi.prefix().join("lib/libmpi.so");
        for library in [link.canonicalize().unwrap(), link] {
            let job = MUSTER
                .imposed()
                .ranks(2)
                .args([&late, &library, &extension]);
            assert_ran_on(&job.run(), 2, &MUSTER);
        }
    }
}

fn another_mpi_wins_behind_a_script() {
    let job = MPICH_5.imposed().ranks(2).arg("env").arg(MUSTER.which());
    assert_ran_on(&job.run(), 2, &MPICH_5);
}

fn another_mpi_may_hook_the_adapters_dlopen() {
    let job = MPICH_5.imposed().env("UCX_MEM_MMAP_HOOK_MODE", "reloc");
    assert_ran_on(&job.ranks(2).arg(MUSTER.which()).run(), 2, &MPICH_5);
}

fn spawned_jobs_get_the_same_library() {
    for (binary, library) in [(&MPICH_5, &MUSTER), (&MUSTER, &MPICH_5)] {
        let outcome = library.imposed().arg(binary.which()).arg("spawn").run();
        let line = format!("0 of 1 on {}", library.vendor);
        outcome.assert_success().assert_lines([&line, &line]);
    }
}

fn a_nested_launcher_chooses_for_itself() {
    let job = MUSTER.imposed().arg(binary("mpiexec")).ranks(2);
    assert_ran_on(&job.arg(MPICH_5.which()).run(), 2, &MPICH_5).assert_stderr("");
}

/// It has no MPI mapped, and as much static thread-local storage as jemalloc has.
fn programs_without_mpi_are_unharmed() {
    let scratch = Scratch::new();
    let text = "__thread char room[4096]; char *own(void) { return room; }";
    let flags = ["-shared", "-fPIC", "-ftls-model=initial-exec"];
    let library = cc(
        &scratch,
        "libroom.so",
        scratch.write("room.c", text),
        &flags,
    );
    let flags = ["-ldl", "-Wl,--no-as-needed", library.to_str().unwrap()];
    let child = cc(&scratch, "late", source("late.c"), &flags);
    let job = MUSTER.imposed().args(["sh", "-c", "\"$0\" && echo fine"]);
    let outcome = job.arg(child).run();
    outcome.assert_stdout("fine\n").assert_stderr("");
}

fn a_static_program_is_remarked_on() {
    let scratch = Scratch::new();
    let main = scratch.write("main.c", "int main(void) { return 0; }");
    let program = cc(&scratch, "program", main, &["-static"]);
    let outcome = MUSTER.imposed().args(crate::TWO_NODES).arg(program).run();
    (outcome.assert_success()).assert_stderr_contains("cannot replace an MPI inside");
    assert_eq!(outcome.stderr.lines().count(), 1, "{outcome}");
}

fn an_installed_tree_needs_no_helper() {
    let scratch = Scratch::new();
    let job = muster().args(["install", "--prefix"]).arg(scratch.path());
    job.run().assert_success();
    std::fs::remove_file(scratch.join("bin/muster")).unwrap();
    let job = || {
        direct(scratch.join("bin/mpiexec"))
            .ranks(2)
            .arg(MPICH_4.which())
    };
    assert_ran_on(&job().run(), 2, &MUSTER);
    std::fs::remove_dir_all(scratch.join("lib")).unwrap();
    (job().run().assert_code(2)).assert_stderr_contains("install it beside mpiexec");
}

fn the_calls_of_a_deadlock_are_named_through_an_adapter() {
    let job = MUSTER.imposed().args(["--deadlock", "end"]).ranks(2);
    let outcome = job.arg(MPICH_5.program("stuck.c", &[])).run();
    (outcome.assert_code(123))
        .assert_stderr_contains("rank 0 in MPI_Ssend, waiting for rank 1 to receive")
        .assert_stderr_contains("rank 1 in MPI_Barrier, waiting for rank 0 on MPI_COMM_WORLD");
}
