//! Runs `muster bench`.

use std::path::PathBuf;

use serde_json::Value;
use support::{Job, Outcome, Scratch, muster, repository};

pub fn bench(scratch: &Scratch, arguments: &str) -> Job {
    let job = muster().arg("bench").current_dir(scratch.path());
    job.args(arguments.split_whitespace())
}

pub fn measure(scratch: &Scratch, arguments: &str) -> (Outcome, Value) {
    let quick = ["--repeat=2", "--milliseconds=1", "--json=out.json"];
    let outcome = bench(scratch, arguments).args(quick).run();
    outcome.assert_success().assert_stderr("");
    let json = serde_json::from_str(&scratch.read("out.json")).unwrap();
    (outcome, json)
}

/// Compiles a library for `LD_AUDIT` from a C file of this directory.
pub fn auditor(scratch: &Scratch, name: &str) -> PathBuf {
    let auditor = scratch.join(format!("{name}.so"));
    let source = repository(format!("tests/bench/{name}.c"));
    let compiler = Job::new("cc").args(["-shared", "-fPIC", "-o"]);
    compiler.arg(&auditor).arg(source).run().assert_success();
    auditor
}
