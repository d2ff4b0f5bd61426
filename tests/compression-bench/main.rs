//! `muster bench compression`, and the start of ranks that it shares with other benchmarks.
//!
//! Nothing here looks at a speed. A test that lacks NumPy or the test cluster is reported as
//! ignored, except when `CI=true`, where it fails.

mod data_set;
mod links;
#[path = "../support/mimic.rs"]
mod mimic;
mod numpy;
mod refusals;
mod results;

use std::process::ExitCode;

use libtest_mimic::Trial;
use serde_json::Value;
use support::{Job, Outcome, Scratch};

fn main() -> ExitCode {
    mimic::run([
        data_set::trials(),
        links::trials(),
        numpy::trials(),
        refusals::trials(),
        results::trials(),
    ])
}

/// A test with a directory of its own, named after its function.
fn trial<F: FnOnce(&Scratch) + Send + 'static>(test: F) -> Trial {
    let name = mimic::name_of::<F>();
    mimic::new(name, move || {
        test(&Scratch::new());
    })
}

/// It runs in `scratch`, which is also its temporary directory.
fn bench(scratch: &Scratch, options: &str) -> Job {
    let job = support::muster().current_dir(scratch.path());
    let job = job.env("TMPDIR", scratch.path());
    job.args(["bench", "compression"])
        .args(options.split_whitespace())
}

/// Times each row once, and gives the JSON too.
#[track_caller]
fn measure(scratch: &Scratch, options: &str) -> (Outcome, Value) {
    let outcome = bench(scratch, &format!("--repeat 1 --json out.json {options}")).run();
    outcome.assert_success();
    (
        outcome,
        serde_json::from_str(&scratch.read("out.json")).unwrap(),
    )
}

fn rows(json: &Value) -> &[Value] {
    json["rows"].as_array().unwrap()
}

#[track_caller]
fn number(row: &Value, key: &str) -> f64 {
    row[key]
        .as_f64()
        .unwrap_or_else(|| panic!("{key} is no number in {row}"))
}

#[track_caller]
fn assert_no_data_set(directory: &std::path::Path) {
    for entry in std::fs::read_dir(directory).unwrap() {
        let name = entry.unwrap().file_name().display().to_string();
        assert!(!name.starts_with("muster-bench-"), "{name} is left");
    }
}
