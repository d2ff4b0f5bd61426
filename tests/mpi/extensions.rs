//! The `MPIX_` calls, on one node and on simulated ones.

use support::{Job, mpiexec, program};

use crate::assert_passes_on_hosts;

support::passes! {
    an_indexed_exchange_equals_the_plain_one: "extensions/indexed" at [1, 4];
    ranks_discover_who_sends_to_them: "extensions/discovery" at [1, 5];
    exchanges_overlap_and_outlive_their_communicator: "extensions/in_flight" at [3];
    a_bad_argument_fails_every_rank: "extensions/errors" at [3];
}

#[test]
fn they_work_alike_across_nodes() {
    for name in ["indexed", "discovery", "in_flight", "errors"] {
        let name = format!("extensions/{name}");
        assert_passes_on_hosts(&name, "a:3,b:1,c:4", 8);
        assert_passes_on_hosts(&name, "a,b,c", 3);
    }
}

#[track_caller]
fn assert_traffic(job: Job) {
    let job = job.env("MUSTER_NODE_AWARE", "2step");
    let job = job.args(["--launcher", "fork", "-hosts", "a:3,b:3,c:3"]);
    let traffic = program("tests/mpi/programs/extensions/traffic.c");
    job.ranks(9).arg(traffic).run().assert_success();
}

#[test]
fn a_shared_value_crosses_the_network_once() {
    assert_traffic(mpiexec());
}

#[test]
fn their_data_stays_exact_under_lossy_compression() {
    assert_traffic(mpiexec().env("MUSTER_COMPRESS", "zfp:rate=4"));
}

#[test]
fn whichever_rank_ends_the_job_names_the_wrong_index() {
    let errors = program("tests/mpi/programs/extensions/errors.c");
    let outcome = mpiexec().ranks(3).arg(errors).arg("fatal").run();
    outcome.assert_code(40).assert_stderr_contains(
        "MPIX_Neighbor_alltoallv_indexed_init: arguments differ between processes: \
         rank 1 sends index 10 as element 0 of its part for rank 2, which expects index 11",
    );
}

#[test]
fn the_example_fetches_the_right_values() {
    for (hosts, ranks) in [("a", 1), ("a:3,b:2", 5)] {
        let job = mpiexec().args(["--launcher", "fork", "-hosts", hosts]);
        let outcome = job.ranks(ranks).arg(program("examples/halo.c")).run();
        let expected = format!("{0} of {0} values are right\n", ranks * 30);
        outcome.assert_success().assert_stdout(&expected);
    }
}
