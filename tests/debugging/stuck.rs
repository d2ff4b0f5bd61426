//! What is said of a stuck job. The jobs of a test run side by side, since they mostly sleep.

use serde_json::{Value, json};
use support::process::eventually;
use support::{Outcome, Running, Scratch, direct, listing, mpifort, muster, repository};

use crate::{TWO_NODES, mpiexec, program};

crate::tests! {
    a_deadlock_is_explained_on_one_node_and_on_two: "cc";
    an_alltoall_whose_ranks_take_different_ways_is_a_deadlock: "cc";
    a_job_that_only_looks_deadlocked_is_left_alone: "cc";
    by_default_a_deadlock_is_reported_once_and_the_job_stays: "cc";
    ps_and_the_time_limit_say_what_each_rank_does: "cc";
    ps_covers_spawned_jobs: "cc";
    fortran_calls_are_named: "gfortran";
}

const HEADING: &str = "mpiexec: deadlock: every rank waits, and nothing is in flight";

/// A scene, its ranks, and the lines of its report, with `WORLD` for `MPI_COMM_WORLD`.
#[rustfmt::skip]
const DEADLOCKS: &[(&str, usize, &[&str])] = &[
    ("ring", 5, &[
        "ranks 0-4 in MPI_Recv, waiting for a message from rank r+1 with tag 7 on WORLD",
        "cycle: rank 0 -> rank 1 -> rank 2 -> rank 3 -> rank 4 -> rank 0",
    ]),
    ("sends", 2, &[
        r#"rank 0 in MPI_Send, waiting for rank 1 to receive a message with tag 3 on my "halo""#,
        r#"rank 1 in MPI_Send, waiting for rank 0 to receive a message with tag 3 on my "halo""#,
        CYCLE,
    ]),
    ("flood", 2, &["rank 0 in MPI_Send, waiting for rank 1 to receive a message with tag 8", CYCLE]),
    ("barrier", 4, IN_A_BARRIER),
    ("board", 4, IN_A_BARRIER),
    ("broadcast", 3, &[
        "ranks 0-1 in MPI_Bcast, waiting for rank 2 on WORLD",
        IN_A_BARRIER[1],
        IN_A_BARRIER[2],
    ]),
    ("finalize", 3, &[
        "rank 0 in MPI_Recv, waiting for a message from rank 1 on WORLD",
        "ranks 1-2 in MPI_Finalize, waiting for rank 0",
        CYCLE,
    ]),
    ("requests", 2, &[
        "rank 0 in MPI_Waitany, waiting for a message from rank 1 with tag 1 on WORLD, \
         and for rank 1 to receive a message with tag 2 on WORLD",
        "rank 1 in MPI_Wait, waiting for a message from rank 0 with tag 1 on WORLD",
        CYCLE,
    ]),
    ("threads", 2, &[
        "rank 0 in MPI_Recv, waiting for a message from rank 1 with tag 2 on WORLD; \
         another thread in MPI_Recv, waiting for a message from rank 1 with tag 2 on WORLD",
    ]),
    ("funneled", 2, &[CYCLE]),
    ("window", 2, &[
        "rank 0 in MPI_Win_start, waiting for rank 1 on communicator #",
        "rank 1 in MPI_Win_fence, waiting for rank 0 on communicator #",
        CYCLE,
    ]),
    ("left", 2, &[
        "rank 0 in MPI_Recv, waiting for a message from rank 1 with tag 1 on pair",
        "chain: rank 0 -> rank 1, which has ended",
    ]),
    ("spawn", 2, &[
        "ranks 0-1 in MPI_Recv, waiting for a message from rank 0 of spawned job 1 with tag 4 on \
         family",
        "rank 0 of spawned job 1 in MPI_Recv, waiting for a message from rank 0 of the first job",
        "cycle: rank 0 -> rank 0 of spawned job 1 -> rank 0",
    ]),
];

const CYCLE: &str = "cycle: rank 0 -> rank 1 -> rank 0";
const IN_A_BARRIER: &[&str] = &[
    "ranks 0-1,3 in MPI_Barrier, waiting for rank 2 on WORLD",
    "rank 2 in MPI_Probe, waiting for a message from any rank with tag 5 on WORLD",
    "cycle: rank 0 -> rank 2 -> rank 0",
];

#[track_caller]
fn assert_says(outcome: &Outcome, lines: &[&str]) {
    for line in lines {
        let line = line.replace("WORLD", "MPI_COMM_WORLD");
        outcome.assert_stderr_contains(&format!("mpiexec:   {line}"));
    }
}

fn a_deadlock_is_explained_on_one_node_and_on_two() {
    let (stuck, mut jobs) = (program("stuck"), Vec::new());
    for &(scene, ranks, lines) in DEADLOCKS {
        let checked = (scene == "barrier").then_some("--check");
        for place in ["", TWO_NODES].into_iter().chain(checked) {
            let job = mpiexec(place)
                .args(["--deadlock", "end", "--buffer-limit", "1"])
                .ranks(ranks);
            jobs.push((job.arg(&stuck).arg(scene).spawn(), lines));
        }
    }
    let alone = direct(&stuck).arg("ring").env("NP", "2");
    let alone = alone.env("MUSTER_DEADLOCK", "end").spawn();
    for (job, lines) in jobs {
        let outcome = job.wait();
        assert!(outcome.stderr.starts_with(HEADING), "{outcome}");
        assert_says(outcome.assert_code(123), lines);
    }
    alone.wait().assert_code(123).assert_stderr_contains(CYCLE);
}

fn an_alltoall_whose_ranks_take_different_ways_is_a_deadlock() {
    let job = mpiexec("--launcher fork -hosts a:2,b:2 --deadlock end");
    let outcome = job.arg(program("stuck")).arg("alltoall").run();
    outcome.assert_code(123).assert_stderr_contains(HEADING);
    outcome.assert_stderr_contains("in MPI_Alltoall, waiting for rank");
}

fn a_job_that_only_looks_deadlocked_is_left_alone() {
    let (slow, mut jobs) = (program("slow"), Vec::new());
    for scene in [
        "computing",
        "thread",
        "unannounced-thread",
        "generalized",
        "polling",
        "accept",
        "file",
        "starved",
    ] {
        for place in ["", TWO_NODES] {
            let scratch = Scratch::new();
            let job = mpiexec(place).args(["--deadlock", "end", "--interface", "lo"]);
            let job = job.ranks(2).arg(&slow).arg(scene);
            jobs.push((job.current_dir(scratch.path()).spawn(), scratch));
        }
    }
    for (job, _scratch) in jobs {
        job.wait().assert_success().assert_stderr("");
    }
}

#[track_caller]
fn await_listing(job: &Running, is_ready: impl Fn(&Value) -> bool) -> Value {
    let mut listed = Value::Null;
    let has_come = eventually(listing::SOON, || {
        let outcome = muster()
            .args(["ps", "--json", &job.pid().to_string()])
            .run();
        listed = serde_json::from_str::<Value>(&outcome.stdout).unwrap()["jobs"][0].take();
        is_ready(&listed)
    });
    assert!(has_come, "{listed:#}");
    listed
}

fn by_default_a_deadlock_is_reported_once_and_the_job_stays() {
    let start = |flags| mpiexec(flags).arg(program("stuck")).arg("ring").spawn();
    let (ignored, job) = (start("-n 2 --deadlock ignore"), start("-n 2"));
    await_listing(&job, |job| job["is_deadlocked"] == true);
    let table = muster().args(["ps", &job.pid().to_string()]).run();
    table.assert_stdout_contains(&format!("\nJob {} is deadlocked:\n  rank 0 in ", job.pid()));
    std::thread::sleep(std::time::Duration::from_secs(1));
    job.signal(libc::SIGTERM);
    let outcome = job.wait();
    assert_says(
        outcome.assert_code(143),
        &[CYCLE, "help: with --deadlock end"],
    );
    assert_eq!(outcome.stderr.matches(HEADING).count(), 1, "{outcome}");
    ignored.signal(libc::SIGTERM);
    (ignored.wait()).assert_stderr("mpiexec: the job was ended by SIGTERM\n");
}

fn ps_and_the_time_limit_say_what_each_rank_does() {
    let lines = [
        "rank 0 polling with MPI_Test, waiting for a message from rank 1 with tag 6 on WORLD",
        "rank 1 outside MPI, or not waiting in it",
        "rank 2 stopped, outside MPI, or not waiting in it",
        "ranks 3-5 in MPI_Allreduce, waiting for ranks 0-2 on WORLD",
    ];
    let summary = lines.map(|line| line.replace("WORLD", "MPI_COMM_WORLD"));
    let stuck = program("stuck");
    let start = |flags: &str| mpiexec(flags).ranks(6).arg(&stuck).arg("mixed").spawn();
    let mut limit = 2;
    let mut limited = start(&format!("{TWO_NODES} --timeout {limit}"));
    for job in ["", TWO_NODES].map(start) {
        let listed = await_listing(&job, |job| job["summary"] == json!(summary));
        assert_eq!(listed["is_deadlocked"], false);
        assert_eq!(listed["ranks"][1]["waits"], json!([]));
        assert_eq!(
            listed["ranks"][1]["activity"],
            summary[1]["rank 1 ".len()..]
        );
        let need = json!({"kind": "collective", "peers": [{"job": 0, "ranks": "0-2"}],
                          "is_any": false, "tag": null, "communicator": "MPI_COMM_WORLD"});
        let waits = json!([{"call": "MPI_Allreduce", "needs": [need]}]);
        assert_eq!(listed["ranks"][4]["waits"], waits);
        let table = muster().args(["ps", &job.pid().to_string()]).run();
        table.assert_stdout_contains(&format!("\n  {}\n", summary[3]));
    }
    // On a busy machine the ranks may not have come so far in time.
    loop {
        let outcome = limited.wait();
        let heading = format!("mpiexec: time limit of {limit} s reached on 2 nodes");
        outcome.assert_code(124).assert_stderr_contains(&heading);
        if limit > 8 || summary.iter().all(|line| outcome.stderr.contains(line)) {
            return assert_says(&outcome, &lines);
        }
        limit *= 3;
        limited = start(&format!("{TWO_NODES} --timeout {limit}"));
    }
}

fn ps_covers_spawned_jobs() {
    let job = mpiexec("-n 1").arg(program("stuck")).arg("spawn").spawn();
    let is_waiting = |job: &Value| job["spawned"][0]["ranks"][0]["waits"][0]["call"] == "MPI_Recv";
    let spawned = &await_listing(&job, is_waiting)["spawned"][0];
    assert_eq!(
        [&spawned["number"], &spawned["commands"][0][1]],
        [&json!(1), &json!("spawn")]
    );
    let table = muster().args(["ps", &job.pid().to_string()]).run();
    let row = table.stdout.lines().nth(2).unwrap_or_default();
    let cells = Vec::from_iter(row.split_whitespace());
    assert_eq!(cells[0], format!("{}/1", job.pid()), "{table}");
    assert_eq!(cells[3], spawned["ranks"][0]["pid"].to_string(), "{table}");
}

fn fortran_calls_are_named() {
    let scratch = Scratch::new();
    let compile = mpifort().arg(repository("tests/debugging/programs/stuck.f90"));
    compile.current_dir(scratch.path()).run().assert_success();
    let outcome = mpiexec("-n 2 --deadlock end")
        .arg(scratch.join("a.out"))
        .run();
    let lines = [
        "rank 0 in MPI_Ssend, waiting for rank 1 to receive a message with tag 9 on WORLD",
        "rank 1 in MPI_Barrier, waiting for rank 0 on WORLD",
    ];
    assert_says(outcome.assert_code(123), &lines);
}
