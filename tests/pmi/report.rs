//! The ranks' part of `--report`, and the benchmark that reads it.

use serde_json::{Value, json};
use support::{Job, Scratch, mpiexec, muster, program};

/// Runs a job whose last option so far takes the file that it writes.
fn json_of(job: Job, rest: impl FnOnce(Job) -> Job) -> (Value, String) {
    let scratch = Scratch::new();
    let outcome = rest(job.arg(scratch.join("out.json"))).run();
    outcome.assert_success();
    (
        serde_json::from_str(&scratch.read("out.json")).unwrap(),
        outcome.stdout,
    )
}

fn rank_zero(prepare: impl FnOnce(Job) -> Job) -> Value {
    let job = prepare(mpiexec()).args([
        "--launcher",
        "fork",
        "--hosts",
        "a:2,b:2",
        "-n",
        "4",
        "--report",
    ]);
    let (report, _) = json_of(job, |job| {
        job.arg(program("tests/mpi/programs/session/reported.c"))
    });
    report["ranks"][0]["library"].clone()
}

#[test]
fn a_rank_reports_its_stages_and_what_it_sent_to_whom() {
    let (idle, busy) = (rank_zero(|job| job), rank_zero(|job| job.env("SEND", "1")));
    let growth = |pointer: &str| {
        let [before, after] =
            [&idle, &busy].map(|it| it.pointer(pointer).map_or(0, |it| it.as_u64().unwrap()));
        after - before
    };
    for (index, transport) in ["shared_memory", "tcp", "tcp"].into_iter().enumerate() {
        let (peer, rank) = (&busy["peers"][index], index as u64 + 1);
        assert_eq!(
            (&peer["rank"], &peer["transport"]),
            (&json!(rank), &json!(transport))
        );
        assert_eq!(growth(&format!("/peers/{index}/messages")), rank);
        assert_eq!(growth(&format!("/peers/{index}/bytes")), 100 * rank);
    }
    assert_eq!(growth("/transports/shared_memory/bytes"), 100);
    assert_eq!(growth("/transports/tcp/messages"), 5);
    assert_eq!(busy["transports"]["tcp"]["connections"], 2);

    let stages = busy["stages"].as_array().unwrap().iter();
    let names: Vec<_> = stages
        .map(|stage| stage["name"].as_str().unwrap())
        .collect();
    assert_eq!(
        names,
        [
            "shared_memory",
            "launcher",
            "meeting",
            "network",
            "barrier",
            "barrier"
        ]
    );
    let memory = |name| busy["memory"][name].as_u64().unwrap();
    assert!(memory("shared_bytes") > 0 && memory("private_bytes") < memory("resident_bytes"));
    assert!(busy["pmi_requests"].as_u64().unwrap() >= 6);
}

#[test]
fn all_pairs_on_four_nodes_of_four_take_192_connections_in_the_world_and_12_in_the_sparse_world() {
    let job = muster().args([
        "bench", "sessions", "--nodes", "1,4", "--repeat", "1", "--json",
    ]);
    let (results, table) = json_of(job, |job| job);
    let figure = |name: &str, nodes: u32, key: &str| {
        let mut rows = results["rows"].as_array().unwrap().iter();
        let row = rows.find(|row| row["name"] == name && row["nodes"] == nodes);
        row.unwrap()[key].as_u64().unwrap()
    };
    assert_eq!(
        figure("world, all pairs", 4, "connections_between_nodes"),
        192
    );
    assert_eq!(
        figure("sparse world, all pairs", 4, "connections_between_nodes"),
        12
    );
    assert_eq!(
        figure("sparse world, all pairs", 4, "connections_within_nodes"),
        48
    );
    assert!(table.contains("conn. between 12/192"), "{table}");
    for name in ["session init", "self communicator"] {
        assert_eq!(
            figure(name, 4, "pmi_requests"),
            4 * figure(name, 1, "pmi_requests")
        );
        assert_eq!(figure(name, 4, "agent_messages"), 0);
        assert_eq!(figure(name, 4, "connections_between_nodes"), 0);
    }
}

#[test]
fn the_benchmark_refuses_a_job_too_large_and_a_file_that_it_cannot_write() {
    let bench = || muster().args(["bench", "sessions"]);
    let outcome = bench().args(["--nodes", "2000"]).run();
    outcome
        .assert_failure()
        .assert_stderr_contains("lower --nodes or --ppn");
    let outcome = bench()
        .arg("--json")
        .arg(Scratch::new().join("no/file"))
        .run();
    outcome
        .assert_failure()
        .assert_stderr_contains("cannot write");
}
