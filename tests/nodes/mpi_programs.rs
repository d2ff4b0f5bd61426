//! Programs on Muster's library, with their ranks spread over nodes.

use serde_json::{Value, json};
use support::{Job, Scratch, program};

use crate::CHAIN;
use crate::shell::{assert_message, with_flags};

/// Deals `ranks` over `nodes`, one to each in turn.
fn spread(name: &str, ranks: usize, nodes: usize) -> Job {
    let job = with_flags(&format!("--launcher fork --fan-out 2 -hosts n[1-{nodes}]"));
    job.ranks(ranks)
        .arg(program(&format!("tests/mpi/programs/{name}.c")))
}

macro_rules! passes {
    ($($test:ident: $name:literal, $ranks:literal on $nodes:literal;)*) => {$(
        #[test]
        fn $test() {
            spread($name, $ranks, $nodes).run().assert_success();
        }
    )*};
}

passes! {
    random_traffic_arrives_exactly: "transport/random_traffic", 5 on 3;
    threads_may_call_at_once: "transport/threads", 2 on 2;
    a_stalled_receiver_holds_up_no_other: "transport/stalled_receiver", 3 on 3;
    a_send_to_a_rank_that_has_left_fails: "transport/departed_receiver", 2 on 2;
    every_long_wait_sleeps_and_is_woken: "transport/sleeping", 2 on 2;
    a_subset_works_while_other_nodes_have_ended: "session/subset", 5 on 5;
    one_tag_makes_many_communicators_that_stay_apart: "session/same_tag", 5 on 3;
    groups_that_never_met_form_intercommunicators: "session/bridges", 5 on 3;
    sessions_overlap_with_each_other_and_with_mpi_init: "session/overlap", 3 on 2;
    sessions_start_again_after_the_last_has_ended: "session/restart", 3 on 2;
}

#[test]
fn a_subset_works_while_the_other_ranks_linger() {
    let scratch = Scratch::new();
    let job = spread("session/subset", 5, 3).arg(scratch.join("done"));
    job.run().assert_success();
}

#[test]
fn each_simulated_host_is_a_node_over_a_socket_or_a_port() {
    for flags in ["", "-pmi-port"] {
        let job = with_flags(&format!("{CHAIN} {flags}"));
        let outcome = job.arg(program("tests/nodes/programs/spread.c")).run();
        let lines = [
            "0/4 on a 0/2",
            "1/4 on a 1/2",
            "2/4 on b 0/1",
            "3/4 on c 0/1",
        ];
        outcome.assert_success().assert_lines(lines);
    }
}

#[test]
fn each_way_to_fail_has_its_status_and_one_message() {
    for (act, status, cause) in [
        ("abort 42", 42, "aborted with code 42"),
        (
            "exit 0",
            1,
            "exited with status 0 without calling MPI_Finalize",
        ),
        ("crash", 139, "was killed by SIGSEGV"),
    ] {
        let job = with_flags("--launcher fork --fan-out 1 -hosts a,b,c -n 5");
        let job = job.arg(program("tests/launcher/programs/misbehave.c"));
        let outcome = job.args(act.split(' ')).run();
        assert_message(&outcome, status, &format!("rank 1 on b {cause}"));
    }
}

fn report_of(job: Job, scratch: &Scratch, status: i32) -> Value {
    job.current_dir(scratch.path()).run().assert_code(status);
    serde_json::from_str(&scratch.read("report")).unwrap()
}

#[test]
fn the_report_has_every_rank_and_every_agent() {
    let job = with_flags(&format!("{CHAIN} --report report"));
    let report = report_of(
        job.arg(program("tests/nodes/programs/spread.c")),
        &Scratch::new(),
        0,
    );
    let column = |list: &str, field: &str| -> Value {
        let entries = report[list].as_array().unwrap().iter();
        entries.map(|entry| entry[field].clone()).collect()
    };
    assert_eq!(
        (&report["version"], &report["status"]),
        (&json!(1), &json!(0))
    );
    assert_eq!(column("ranks", "node"), json!(["a", "a", "b", "c"]));
    assert_eq!(column("agents", "node"), json!([null, "a", "b", "c"]));
    assert_eq!(column("agents", "parent"), json!([null, 0, 1, 2]));
    for agent in 1..4 {
        let messages = report["agents"][agent]["pmi"]["messages_sent"].as_u64();
        assert!(messages > Some(0), "{report}");
    }
}

#[test]
fn a_job_that_fails_or_has_no_mpi_is_reported_too() {
    let job = with_flags("--report report sh -c").arg("exit 3");
    let report = report_of(job, &Scratch::new(), 3);
    let (rank, three) = (&report["ranks"][0], &json!(3));
    assert_eq!((&report["status"], &rank["status"]), (three, three));
    assert_eq!(rank.get("library"), Some(&Value::Null));
    assert_message(
        &with_flags("--report /dev/full true").run(),
        1,
        "cannot write /dev/full",
    );
}
