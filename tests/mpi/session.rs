//! Sessions and the world model (MPI-5.0 chapter 11).

use support::{Job, Scratch, mpiexec, passes, program};

passes! {
    a_subset_works_while_the_other_ranks_exit_at_once: "session/subset" at [5];
    sessions_overlap_with_each_other_and_with_mpi_init: "session/overlap" at [1, 3];
    sessions_start_again_after_the_last_has_ended: "session/restart" at [1, 3];
    one_tag_makes_many_communicators_that_stay_apart: "session/same_tag" at [1, 4];
    groups_that_never_met_form_intercommunicators: "session/bridges" at [5];
    threads_make_the_first_communicators_in_any_order: "session/racing_threads" at [3];
    a_session_answers_queries_and_handles_its_errors: "session/queries" at [1, 3];
    finalize_deletes_attributes_newest_first_while_mpi_works: "session/world" at [1, 3];
    finalizing_delivers_buffered_messages: "session/buffered" at [2];
}

#[test]
fn a_subset_works_while_the_other_ranks_linger() {
    let scratch = Scratch::new();
    let subset = program("tests/mpi/programs/session/subset.c");
    let job = mpiexec().ranks(5).arg(subset).arg(scratch.join("done"));
    job.run().assert_success();
}

#[test]
fn sessions_and_mpi_init_need_no_launcher() {
    for name in ["overlap", "restart", "queries", "world"] {
        let executable = program(&format!("tests/mpi/programs/session/{name}.c"));
        Job::new(executable).run().assert_success();
    }
}

#[test]
fn a_rank_lists_the_process_sets_that_it_is_in_and_can_look_up_the_others() {
    let sets = program("tests/mpi/programs/session/process_sets.c");
    let job = mpiexec().args(["--launcher", "fork", "--hosts", "a:2,b:2"]);
    let job = job.args(["--pset", "ocean=3,0-1", "--pset", "app://Ice=2"]);
    let job = job
        .ranks(1)
        .arg(&sets)
        .arg("app://Ice")
        .arg(":")
        .ranks(3)
        .arg(&sets);
    let lines = [
        "0 muster://node=01 muster://node-roots=02 muster://program/0=0 ocean=013 app://Ice=2",
        "1 muster://node=01 muster://program/1=123 ocean=013",
        "2 muster://node=23 muster://node-roots=02 muster://program/1=123 app://Ice=2",
        "3 muster://node=23 muster://program/1=123 ocean=013",
    ];
    let lines = lines.map(|line| format!(" mpi://WORLD=0123 mpi://SELF={line}"));
    job.run().assert_success().assert_lines(lines);
}

#[test]
fn a_process_with_no_launcher_is_its_own_node_and_node_root() {
    let outcome = Job::new(program("tests/mpi/programs/session/process_sets.c")).run();
    let line = " mpi://WORLD=0 mpi://SELF=0 muster://node=0 muster://node-roots=0\n";
    outcome.assert_success().assert_stdout(line);
}

#[test]
fn kinds_of_memory_are_granted_and_asserted() {
    let job = support::mpiexec().args(["-memory-alloc-kinds", "cuda,mpi:alloc_mem"]);
    let executable = support::program("tests/mpi/programs/session/memory_kinds.c");
    job.ranks(2).arg(executable).run().assert_success();
}
