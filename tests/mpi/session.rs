//! Sessions and the world model (MPI-5.0 chapter 11).

use support::{Job, Scratch, mpiexec, passes, program};

passes! {
    a_subset_works_while_the_other_ranks_exit_at_once: "session/subset" at [5];
    sessions_overlap_with_each_other_and_with_mpi_init: "session/overlap" at [1, 3];
    sessions_start_again_after_the_last_has_ended: "session/restart" at [1, 3];
    groups_that_never_met_form_intercommunicators: "session/bridges" at [5];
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
