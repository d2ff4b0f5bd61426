//! `muster bench latency`, `bandwidth` and `collectives`.

use serde_json::{Value, json};
use support::Scratch;

use crate::harness::{auditor, bench, measure};

const WITH_DATA: [&str; 7] = [
    "Bcast",
    "Reduce",
    "Allreduce",
    "Gather",
    "Scatter",
    "Allgather",
    "Alltoall",
];

/// These fields of each row.
fn columns(json: &Value, names: &[&str]) -> Value {
    let fields = |row: &Value| Value::from_iter(names.iter().map(|&name| row[name].clone()));
    json["rows"]
        .as_array()
        .unwrap()
        .iter()
        .map(fields)
        .collect()
}

#[test]
fn several_nodes_give_a_pair_within_one_and_a_pair_across() {
    let scratch = Scratch::new();
    for (command, operation) in [
        ("latency", "ping-pong"),
        ("bandwidth --window 3", "one-way"),
        ("bandwidth --window 3 --both-ways", "both-ways"),
    ] {
        let arguments = format!("{command} --nodes 2 --sizes 65K,1 --csv out.csv --svg out.svg");
        let (outcome, json) = measure(&scratch, &arguments);
        let expected = json!([
            [false, 1, "node0", 1],
            [false, 1, "node0", 66560],
            [true, 2, "node1", 1],
            [true, 2, "node1", 66560],
        ]);
        let names = ["across_nodes", "second_rank", "second_host", "size"];
        assert_eq!(columns(&json, &names), expected);
        for pair in [
            "within a node: rank 0 on node0 and rank 1 on node0",
            "across nodes: rank 0 on node0 and rank 2 on node1",
        ] {
            outcome.assert_stdout_contains(&format!("\n# {operation} {pair}\n# Size "));
            assert!(scratch.read("out.svg").contains(pair));
        }
        assert_eq!(scratch.read("out.csv").matches(operation).count(), 4);
        for row in json["rows"].as_array().unwrap() {
            let figures = ["least", "median", "greatest"].map(|it| row[it].as_f64().unwrap());
            assert!(figures[0] > 0.0 && figures.is_sorted(), "{row}");
            assert_eq!(row["samples"].as_array().unwrap().len(), 2);
        }
    }
}

#[test]
fn every_collective_has_a_table_unless_some_are_chosen() {
    let scratch = Scratch::new();
    let (outcome, json) = measure(&scratch, "collectives --nodes 2 --ppn 2 --sizes 4,33K");
    let mut expected = vec![json!(["barrier", 0])];
    for name in WITH_DATA {
        outcome.assert_stdout_contains(&format!("\n# MPI_{name}\n# Size "));
        expected.extend([4, 33 << 10].map(|size| json!([name.to_lowercase(), size])));
    }
    assert_eq!(columns(&json, &["operation", "size"]), json!(expected));

    let arguments = "collectives -n 3 --sizes 8 --operations alltoall,bcast,alltoall";
    let (_, json) = measure(&scratch, arguments);
    let expected = json!([["bcast"], ["alltoall"]]);
    assert_eq!(columns(&json, &["operation"]), expected);
}

#[test]
fn wrong_data_at_one_size_gives_no_figure() {
    let scratch = Scratch::new();
    let auditor = auditor(&scratch, "short");
    let assert_caught = |call: &str, arguments: &str, case: &str| {
        let options = "--ppn 2 --repeat 1 --milliseconds 1 -- -genv SHORT_CALL";
        let arguments = format!("{arguments} {options} MPI_{call} -genv LD_AUDIT");
        let outcome = bench(&scratch, &arguments).arg(&auditor).run();
        outcome.assert_code(1).assert_stdout("");
        outcome.assert_stderr_contains(&format!("wrong data in {case}"));
    };
    for (call, command, operation) in [
        ("Send", "latency", "ping-pong"),
        ("Isend", "bandwidth", "one-way"),
        ("Isend", "bandwidth --both-ways", "both-ways"),
    ] {
        let arguments = format!("{command} --sizes 24,25,26");
        assert_caught(call, &arguments, &format!("{operation} of 25 B"));
    }
    for call in WITH_DATA {
        let name = call.to_lowercase();
        let arguments = format!("collectives --operations {name} --sizes 96,100,104");
        assert_caught(call, &arguments, &format!("{name} of 100 B"));
    }
}

#[test]
fn what_cannot_be_measured_is_refused() {
    let scratch = Scratch::new();
    for (arguments, complaint) in [
        ("latency -n 1", "at least 2 ranks"),
        ("latency --sizes 2G", "bytes up to 1G"),
        ("bandwidth --window 0", "1..=4096"),
        ("collectives --sizes 1:8", "multiples of 4"),
        ("collectives --operations scan", "possible values: barrier"),
        // Both simulated nodes count: 4096 GiB are sent, received and expected.
        (
            "bandwidth --nodes 2 --ppn 1 --sizes 1G --window 4096",
            "take 12582912 MiB, and ",
        ),
    ] {
        let outcome = bench(&scratch, arguments).run();
        outcome.assert_code(2).assert_stdout("");
        outcome.assert_stderr_contains(complaint);
    }
}
