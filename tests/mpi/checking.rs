//! The checking mode: it names each mismatch, and leaves correct programs alone.

use support::{Job, mpiexec, program};

const TWO_NODES: &str = "--launcher fork --hosts a:2,b:2 -n 4";
const UNEVEN: &str = "--launcher fork --hosts a:3,b:1,c:2 -n 6";

fn job(flags: &str, name: &str) -> Job {
    let program = program(&format!("tests/mpi/programs/{name}.c"));
    mpiexec().args(flags.split(' ')).arg(program)
}

fn checked(placement: &str, name: &str) -> Job {
    job(&format!("--check {placement}"), name)
}

#[test]
fn each_mismatch_is_named_on_every_rank_and_the_job_goes_on() {
    for placement in ["-n 4", TWO_NODES] {
        let job = checked(placement, "checking/mismatches");
        job.run().assert_success();
    }
}

#[test]
fn arguments_that_differ_as_the_standard_allows_pass() {
    checked("-n 3", "checking/agreements")
        .run()
        .assert_success();
}

#[test]
fn the_programs_that_test_collectives_raise_no_alarm() {
    for (name, placement) in [
        ("collective/movement", "-n 3"),
        ("collective/reductions", "-n 3"),
        ("collective/between_groups", "-n 5"),
        ("collective/neighbours", TWO_NODES),
        ("collective/overlap", UNEVEN),
        ("collective/overlap", "-n 10"),
        ("comm/inter", "-n 7"),
        ("topology/cartesian", "-n 7"),
    ] {
        checked(placement, name).run().assert_success();
    }
}

/// With 12 ranks the tree has two levels.
#[test]
fn by_default_a_mismatch_ends_the_job_with_one_message() {
    let outcome = checked("-n 12", "checking/stray").arg("root").run();
    outcome.assert_code(8).assert_stderr_contains(
        "MPI_Bcast: invalid root: mismatch in collective 2 (MPI_Bcast) on MPI_COMM_WORLD: \
         root 0 on ranks 0-9,11, root 1 on rank 10; all ranks must give the same root\n",
    );
    assert_eq!(outcome.stderr.matches("mismatch").count(), 1);
}

#[test]
fn a_collective_that_the_others_skip_meets_their_finalize() {
    // A rank whose errors return goes on to finalize too.
    for argument in ["extra", "extra-returning"] {
        let job = job("-n 3", "checking/stray").env("MUSTER_CHECK", "on");
        let outcome = job.arg(argument).run();
        outcome.assert_code(40).assert_stderr_contains(
            "mismatch in collective 2 on MPI_COMM_WORLD: MPI_Finalize on ranks 0,2, \
             MPI_Barrier on rank 1;",
        );
    }
}

#[test]
fn crossing_forms_are_a_mismatch() {
    let outcome = checked("-n 2", "collective/crossing").run();
    outcome.assert_failure();
    outcome.assert_stderr_contains("MPI_Iallreduce on rank 0, MPI_Barrier on rank 1;");
}

#[test]
fn the_mode_is_off_by_default() {
    let job = job("-n 2", "checking/stray").arg("type");
    job.run().assert_success();
    let job = checked("-n 2", "checking/stray").arg("type");
    job.run().assert_code(3);
}

#[test]
fn the_mode_is_for_all_programs_of_a_job_or_none() {
    let words = "-n 1 true : -n 1 -env MUSTER_CHECK on true".split(' ');
    let outcome = mpiexec().args(words).run();
    outcome.assert_code(2);
    outcome.assert_stderr_contains("MUSTER_CHECK is on for only some of the programs");
}
