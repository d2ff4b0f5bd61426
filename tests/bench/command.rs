//! The `muster-bench` command, on saved results and on a stand-in for Muster.

use std::fs;

use serde_json::{Value, json};
use support::{Job, Scratch, process};

fn bench(scratch: &Scratch, arguments: &str) -> Job {
    let job = Job::new(env!("CARGO_BIN_EXE_muster-bench")).current_dir(scratch.path());
    job.args(arguments.split_whitespace())
}

fn line(name: &str, trip: Option<f64>, muster: f64, peer: f64) -> Value {
    let series = [("Muster", muster), ("Peer", peer)].map(|(name, sample)| {
        json!({"name": name, "samples": [sample], "batches": [], "has_torn_lines": false})
    });
    json!({"name": name, "line_nanoseconds": trip, "series": series})
}

fn save(scratch: &Scratch, file: &str, rows: &[Value]) {
    let run = json!({"version": 1, "cpus": 2, "repeat": 1, "absences": [], "rows": rows});
    scratch.write(file, run.to_string());
}

#[test]
fn saved_runs_are_merged_summed_up_and_plotted() {
    let scratch = Scratch::new();
    let (latency, rate) = ("latency 8 B, 2 ranks", "rate 8 B, 2 ranks");
    save(
        &scratch,
        "a.json",
        &[line(rate, None, 1.0, 2.0), line(latency, None, 7.0, 7.0)],
    );
    save(
        &scratch,
        "b.json",
        &[
            line(latency, Some(50.0), 1.0, 4.0),
            line(latency, Some(200.0), 1.0, 16.0),
            line("whole run of hpcc, 8 ranks", None, 1.0, 3.0),
        ],
    );
    let merged = bench(&scratch, "--from a.json b.json --json c.json --plot c.svg").run();
    (merged.assert_success())
        .assert_stdout_contains(
            "| latency 8 B, 2 ranks, line 50 ns | µs | 1.00 | 4.00 | Peer | 4.00 |",
        )
        .assert_stdout_contains("rows that have a target: 2.00.")
        .assert_stdout_contains("target: 4. Behind the best peer: 1. Short of the target: 1.");
    assert!(!merged.stdout.contains("7.00"));
    assert!(scratch.read("c.svg").contains(">rate 8 B, 2 ranks<"));
    bench(&scratch, "--from c.json")
        .run()
        .assert_stdout(&merged.stdout);

    save(&scratch, "d.json", &[line("latnecy", None, 1.0, 1.0)]);
    let refused = bench(&scratch, "--from d.json").run();
    (refused.assert_code(1)).assert_stderr_contains("there is no row \"latnecy\"");
}

#[test]
fn a_count_over_its_ceiling_or_without_a_figure_fails() {
    let scratch = Scratch::new();
    let send = "counted-send, 2 ranks";
    save(&scratch, "run.json", &[line(send, None, 300.0, 900.0)]);
    let check = |ceilings: Value| {
        scratch.write("ceilings.json", ceilings.to_string());
        bench(&scratch, "--from run.json --ceilings ceilings.json").run()
    };
    check(json!({send: 300})).assert_success();
    for (ceilings, complaint) in [
        (
            json!({send: 299}),
            "takes 300 instructions, over its ceiling of 299",
        ),
        (json!({"counted-recv, 2 ranks": 300}), "but no count"),
        (json!({"counted-sned": 300}), "no row \"counted-sned\""),
        (json!({}), "has no ceiling"),
    ] {
        check(ceilings)
            .assert_code(1)
            .assert_stderr_contains(complaint);
    }
}

#[test]
fn a_terminated_benchmark_takes_its_job_with_it() {
    let scratch = Scratch::new();
    scratch.script("bin/mpicc", "");
    scratch.script("bin/mpiexec", "echo $$ >\"$0.pid\"; exec sleep 100");
    let running = bench(&scratch, "--muster . --only-muster --rows idle").spawn();
    let job = || {
        fs::read_to_string(scratch.join("bin/mpiexec.pid"))
            .ok()?
            .trim()
            .parse()
            .ok()
    };
    process::eventually(std::time::Duration::from_secs(30), || job().is_some());
    running.signal(libc::SIGTERM);
    running.wait().assert_failure();
    process::assert_all_end(&[job().unwrap()]);
}
