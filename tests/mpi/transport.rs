//! The shared-memory transport, in plain and in hard surroundings.

use support::{Job, binary, mpiexec, program};

support::passes! {
    random_traffic_arrives_exactly: "transport/random_traffic" at [1, 2, 5];
    traffic_flows_where_other_processes_cannot_be_opened_or_read:
        "transport/random_traffic sandboxed" at [4];
    a_long_message_arrives_while_its_sender_is_outside_mpi: "transport/absent_sender" at [2];
    a_sender_that_returns_during_a_fetch_spoils_nothing: "transport/returning_sender" at [2];
    a_forbidden_fetch_falls_back_to_copying: "transport/returning_sender sandboxed" at [2];
    a_stalled_receiver_holds_up_no_other: "transport/stalled_receiver" at [3];
    every_long_wait_sleeps_and_is_woken: "transport/sleeping" at [2];
    many_ranks_use_no_file_in_dev_shm: "transport/no_files" at [48];
    a_message_and_a_collective_may_exceed_4_gib: "transport/beyond_2_gib" at [2];
    data_that_outgrows_the_cache_arrives_exactly: "transport/beyond_cache" at [2, 3];
    threads_may_call_at_once: "transport/threads" at [2];
    threads_may_call_at_once_without_membarrier: "transport/threads sandboxed" at [2];
    a_send_to_a_rank_that_has_left_fails: "transport/departed_receiver" at [2];
    short_blocking_messages_allocate_nothing: "transport/no_allocation" at [2];
}

#[test]
fn ranks_that_taskset_confines_to_one_cpu_give_way_to_each_other() {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let (_, allowed) = status.split_once("Cpus_allowed_list:").unwrap();
    let first = allowed.trim().split(|c: char| !c.is_ascii_digit()).next();
    for ranks in [2, 8] {
        let job = Job::new("taskset").args(["-c", first.unwrap()]);
        job.arg(binary("mpiexec"))
            .ranks(ranks)
            .arg(program("tests/mpi/programs/transport/one_cpu.c"))
            .run()
            .assert_success();
    }
}

#[test]
fn a_rank_that_waits_has_written_out_what_it_printed() {
    let executable = program("tests/mpi/programs/transport/last_words.c");
    let running = mpiexec().ranks(2).arg(executable).spawn();
    assert_eq!(running.wait_for_lines(2), ["last words"; 2]);
    running.signal(libc::SIGKILL);
}

#[test]
fn a_limit_on_file_sizes_is_named_with_the_size_needed() {
    let executable = program("tests/mpi/programs/transport/last_words.c");
    let job = Job::new("sh").args(["-c", "ulimit -f 10; exec \"$0\""]);
    let outcome = job.arg(executable).run();
    outcome.assert_code(16).assert_stderr_contains("it needs ");
    outcome.assert_stderr_contains("raise `ulimit -f`");
}

/// Runs two ranks on one node, and then on two simulated nodes.
fn passes_on_one_node_and_two(name: &str, arguments: &[&str]) {
    let executable = program(&format!("tests/mpi/programs/transport/{name}.c"));
    for nodes in [&[][..], &["--launcher", "fork", "-hosts", "a,b"]] {
        let job = mpiexec().args(nodes).ranks(2).arg(&executable);
        job.args(arguments).run().assert_success();
    }
}

/// `arguments` are those of `flood.c`.
fn flood(nodes: &[&str], limit: &str, arguments: [&str; 4]) -> support::Outcome {
    let job = mpiexec().args(nodes).args(["--buffer-limit", limit]);
    let executable = program("tests/mpi/programs/transport/flood.c");
    job.ranks(2).arg(executable).args(arguments).run()
}

#[test]
fn a_flooded_receiver_keeps_to_the_buffer_limit() {
    flood(&[], "2", ["8", "300000", "0.5", "8"]).assert_success();
    flood(&[], "2", ["32768", "2000", "0.5", "8"]).assert_success();
    // What the sockets hold comes on top.
    let nodes = ["--launcher", "fork", "-hosts", "a,b"];
    flood(&nodes, "2", ["32768", "8000", "0.5", "64"]).assert_success();
}

#[test]
fn below_the_buffer_limit_a_receiver_keeps_all_that_comes() {
    let outcome = flood(&[], "256", ["32768", "2000", "50", "8"]);
    outcome.assert_failure();
    outcome.assert_stderr_contains("the receiver has grown by 6");
}

#[test]
fn the_last_session_ends_only_after_sends_that_nobody_waits_for() {
    passes_on_one_node_and_two("departing_sender", &["buffered"]);
    passes_on_one_node_and_two("departing_sender", &["freed"]);
}

#[test]
fn a_receiver_that_leaves_a_message_unread_fails_only_that_send() {
    passes_on_one_node_and_two("unread_message", &[]);
}

#[test]
fn steady_local_traffic_starves_no_other_sender() {
    passes_on_one_node_and_two("busy_server", &[]);
    passes_on_one_node_and_two("busy_server", &["sandboxed"]);
}

#[test]
fn a_send_that_was_received_ends_while_later_ones_wait() {
    passes_on_one_node_and_two("received_is_sent", &[]);
}

#[test]
fn a_rank_that_waits_for_the_answer_to_an_undelivered_message_ends_the_job() {
    let executable = program("tests/mpi/programs/transport/unreachable.c");
    let jobs = ["MPI_Recv", "MPI_Test"].map(|call| {
        let job = mpiexec().args(["--launcher", "fork", "-hosts", "a:2,b:2"]);
        job.arg(&executable).arg(call).spawn()
    });
    for job in jobs {
        let outcome = job.wait();
        outcome.assert_code(58).assert_stderr_contains(
            "a message is lost, and nothing has come since: cannot reach rank 3: none of its addresses",
        );
        assert!(!outcome.stderr.contains("deadlock"), "{outcome}");
    }
}
