//! Compressed messages and collectives, mostly on simulated nodes.

use std::path::PathBuf;

use support::{Job, Scratch, direct, mpiexec, program};

fn executable(name: &str) -> PathBuf {
    program(&format!("tests/mpi/programs/compression/{name}.c"))
}

fn on_hosts(hosts: &str) -> Job {
    mpiexec().args(["--launcher", "fork", "-hosts", hosts])
}

fn bundling(mode: &str, hosts: &str) -> Job {
    on_hosts(hosts).env("MUSTER_NODE_AWARE", mode)
}

fn on_one_node() -> Job {
    mpiexec().args(["--compress-on-node", "on"])
}

#[test]
fn messages_of_every_mode_and_type_keep_each_codecs_bound() {
    let job = on_hosts("a,b").ranks(2).arg(executable("messages"));
    job.run().assert_success();
}

#[test]
fn a_tool_can_extend_compression_to_the_node_until_a_communicator_is_made() {
    let job = mpiexec().ranks(2).arg(executable("messages"));
    job.arg("on-node").run().assert_success();
}

/// `mix` chooses the forms, types, roots and data that the codecs meet.
fn collectives(job: Job, ranks: usize, mix: &str) {
    let job = job.ranks(ranks).arg(executable("collectives"));
    job.arg(mix).run().assert_success();
}

#[test]
fn collectives_keep_the_bound_with_a_rank_on_each_node() {
    collectives(on_hosts("a,b"), 2, "3");
    collectives(on_hosts("a,b,c,d"), 4, "0");
}

#[test]
fn collectives_keep_the_bound_on_uneven_nodes() {
    collectives(on_hosts("a,b:3,c:2"), 6, "2");
}

#[test]
fn collectives_keep_the_bound_when_ranks_are_dealt_to_nodes_and_short_parts_are_bundled() {
    collectives(bundling("3step", "a,b,c"), 5, "1");
    collectives(bundling("2step", "a,b"), 3, "4");
}

#[test]
fn collectives_keep_the_bound_within_a_node() {
    collectives(on_one_node(), 3, "5");
}

#[test]
fn conflicting_keys_are_errors_that_leave_the_communicator_usable() {
    for (job, ranks) in [
        (on_hosts("a:2,b,c"), 4),
        (bundling("3step", "a:2,b"), 3),
        (on_one_node(), 3),
    ] {
        job.ranks(ranks)
            .arg(executable("conflicts"))
            .run()
            .assert_success();
    }
}

#[test]
fn a_rank_that_differs_from_the_one_that_compresses_for_it_gets_an_error() {
    for (hosts, ranks) in [("a:3,b", 4), ("a:3,b,c", 5)] {
        let job = on_hosts(hosts).ranks(ranks).arg(executable("followers"));
        job.run().assert_success();
    }
}

#[test]
fn frames_that_are_sent_only_once_are_not_kept() {
    let job = on_hosts("a,b").ranks(2).arg(executable("memory"));
    job.run().assert_success();
}

#[test]
fn conflicting_variables_end_the_job_and_are_named() {
    let sockets = executable("sockets");
    for (job, variable, value) in [
        (on_hosts("a,b"), "MUSTER_COMPRESS", "lz4"),
        (
            mpiexec().args(["--compress", "lz4"]),
            "MUSTER_COMPRESS_ON_NODE",
            "on",
        ),
    ] {
        let job = job.ranks(1).args(["-env", variable, value]).arg(&sockets);
        let job = job.args(["double", ":"]).ranks(1).arg(&sockets);
        let outcome = job.arg("double").run();
        outcome.assert_failure().assert_stderr_contains("`lz4`");
        outcome.assert_stderr_contains("give all ranks the same MUSTER_COMPRESS");
    }
}

#[test]
fn a_plain_alltoall_of_a_smooth_field_sends_at_most_a_third_of_its_bytes() {
    let share = |setting: &str, number: &str| -> f64 {
        let job = on_hosts("a,b,c").env("MUSTER_COMPRESS", setting).ranks(3);
        let outcome = job.arg(executable("sockets")).arg(number).run();
        outcome.assert_success().sorted_lines()[0].parse().unwrap()
    };
    assert!(share("off", "double") >= 1.0);
    for setting in ["zfp:accuracy=1e-3", "sz:accuracy=1e-3"] {
        for number in ["float", "double"] {
            let share = share(setting, number);
            println!("{setting} sends {share} of the bytes of {number}s");
            assert!(share <= 1.0 / 3.0);
        }
    }
}

#[test]
fn a_damaged_frame_fails_its_receive_and_no_later_one() {
    for setting in ["zfp:accuracy=1e-3", "sz:accuracy=1e-3", "lz4"] {
        let job = on_hosts("a,b").args(["--compress", setting]).ranks(2);
        job.arg(executable("sockets"))
            .arg("damaged")
            .run()
            .assert_success();
    }
}

#[test]
fn frames_leave_while_later_ones_are_still_to_be_encoded() {
    let job = on_hosts("a,b")
        .args(["--compress", "sz:accuracy=1e-3"])
        .ranks(2);
    job.arg(executable("sockets"))
        .arg("pipelined")
        .run()
        .assert_success();
}

#[test]
fn the_setting_reaches_neither_windows_nor_files_nor_the_own_node() {
    let scratch = Scratch::new();
    let job = on_hosts("a:2,b").env("MUSTER_COMPRESS", "sz:accuracy=0.5");
    let job = job.ranks(3).arg(executable("scope"));
    job.arg(scratch.join("data")).run().assert_success();
}

#[test]
fn a_bad_variable_is_refused_by_the_launcher_or_else_by_the_library() {
    for (variable, value) in [
        ("MUSTER_COMPRESS", "zfp:acuracy=1"),
        ("MUSTER_COMPRESS_ON_NODE", "yes"),
    ] {
        let outcome = mpiexec().env(variable, value).arg("true").run();
        outcome.assert_code(2).assert_stderr_contains(variable);
        let outcome = direct(executable("messages")).env(variable, value).run();
        outcome.assert_failure().assert_stderr_contains(variable);
    }
}
