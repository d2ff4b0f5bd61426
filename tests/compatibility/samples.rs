//! Files that an earlier release or its user has written are still understood.
//!
//! Samples never change. A new version of a format gets a new sample beside the old one.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use support::{Job, Scratch, binary, mpiexec, muster, program, repository};

use crate::sample;

/// A value for `MUSTER_QUEUE_DIR`. The queue's only job has been cancelled.
pub fn queue_of_version_1(scratch: &Scratch) -> PathBuf {
    let name = Job::new("sh").args(["-c", r#"printf %s "$(uname -n).$(id -u)""#]);
    let job = scratch.join("queue").join(name.run().stdout).join("1");
    let mut private = DirBuilder::new();
    private.recursive(true).mode(0o700).create(&job).unwrap();
    for file in ["job", "progress"] {
        let sample = repository("queue/samples/version-1").join(file);
        fs::copy(sample, job.join(file)).unwrap();
    }
    scratch.join("queue")
}

#[test]
fn a_queued_job_of_version_1_is_shown() {
    let scratch = Scratch::new();
    let job = muster().env("MUSTER_QUEUE_DIR", queue_of_version_1(&scratch));
    let outcome = job.args(["queue", "show", "1", "--json"]).run();
    let shown: Value = serde_json::from_str(&outcome.assert_success().stdout).unwrap();
    assert_eq!(shown["job"]["state"], "cancelled");
    let command = json!(["./app", "", "a \"b\"\n", [255]]);
    assert_eq!(shown["job"]["command"], command);
}

#[test]
fn settings_of_version_1_are_in_force() {
    let job = muster().env("MUSTER_CONFIG", sample("muster.toml"));
    let outcome = job.arg("info").run();
    outcome.assert_success().assert_stderr("");
    let hosts = sample("hosts");
    let values = ["3600", "0.5", "fork", "8", "zfp:rate=8", "cc -m64"];
    for (value, line) in [hosts.to_str().unwrap()].iter().chain(&values).zip(2..) {
        let file = sample("muster.toml");
        outcome.assert_stdout_contains(&format!(" {value} ({}:{line})\n", file.display()));
    }
}

#[test]
fn a_hostfile_and_a_file_of_programs_mean_the_same() {
    let job = mpiexec().arg("--hostfile").arg(sample("hosts"));
    let outcome = job.args(["--dry-run", "true"]).run();
    outcome.assert_success().assert_lines([
        "rank 0 on a runs true",
        "ranks 1-2 on b run true",
        "ranks 3-4 on c run true",
        "rank 5 on n09 runs true",
        "rank 6 on n10 runs true",
    ]);
    let outcome = mpiexec().arg("-configfile").arg(sample("programs")).run();
    (outcome.assert_success()).assert_lines(["two words", "value", "value"]);
}

#[test]
fn a_distribution_of_values_means_the_same() {
    let (scratch, file) = (Scratch::new(), sample("distribution.json"));
    let options = "bench compression --repeat 1 --operations bcast --sizes 64 --codecs off \
                   --json json --distribution";
    let job = muster().args(options.split(' ')).arg(file);
    job.current_dir(scratch.path()).run().assert_success();
    let results: Value = serde_json::from_str(&scratch.read("json")).unwrap();
    let expected = json!({"distribution": "uniform", "a": 2.0, "b": 3.0,
                          "shift": 1.0, "scale": 7.0, "sparsity": 0.25});
    assert_eq!(results["data"]["generator"], expected);
}

/// An adapter's directory records its target in this format too.
#[test]
fn a_description_of_version_1_loses_nothing() {
    let file = sample("description.toml");
    let outcome = muster().args(["abi", "inspect"]).arg(&file).run();
    let written = outcome.assert_success().sorted_lines();
    for line in fs::read_to_string(file).unwrap().lines() {
        let may_change = line.starts_with('#') || line.starts_with("format =");
        assert!(may_change || written.binary_search(&line).is_ok(), "{line}");
    }
}

/// Kept adapters have the build for their version, so no other build reads or removes them.
#[test]
fn adapters_that_another_build_has_kept_are_left_alone() {
    let scratch = Scratch::new();
    let run = || {
        let job = mpiexec().env("XDG_CACHE_HOME", scratch.path());
        let job = job.arg("--use-mpi").arg(binary("mpicc"));
        let job = job.arg(program("tests/compatibility/programs/barrier.c"));
        job.run().assert_success();
    };
    let list = |directory: &Path| {
        let find = Job::new("find").args([".", "-printf", "%p %s %T@\n"]);
        find.current_dir(directory).run().sorted_lines().join("\n")
    };
    let info = muster().arg("info").run().stdout;
    let build = info.lines().find_map(|it| it.trim().strip_prefix("build"));
    let own = scratch.join("muster/adapters").join(build.unwrap().trim());
    let earlier = own.with_file_name("0.0.1-0000000000000000");
    run();
    fs::rename(&own, &earlier).unwrap();
    let before = list(&earlier);
    run();
    assert!(list(&own).contains("description.toml"));
    assert_eq!(list(&earlier), before);
}
