//! The fields of the JSON and CSV that the commands write.
//!
//! An entry is a field's path and its type, such as `ranks[].status number`. Any field may be null.
//! One that these runs leave null is listed as `null`, until its type is written in by hand.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;
use support::process::eventually;
use support::{Scratch, mpiexec, muster, program, promises};

use crate::samples::queue_of_version_1;

const NULL: &str = "null";

fn gather(path: &str, value: &Value, fields: &mut BTreeMap<String, String>) {
    let kind = match value {
        Value::Number(version) if path == "version" => version.to_string(),
        Value::Number(_) => "number".into(),
        Value::String(_) => "string".into(),
        Value::Bool(_) => "boolean".into(),
        Value::Null => NULL.into(),
        Value::Array(items) => {
            // The items of a plain array may differ in type.
            for item in items.iter().filter(|item| item.is_object()) {
                gather(&format!("{path}[]"), item, fields);
            }
            "array".into()
        }
        Value::Object(members) => {
            for (name, member) in members {
                let path = format!("{path}.{name}");
                gather(path.trim_start_matches('.'), member, fields);
            }
            "object".into()
        }
    };
    if !path.is_empty() && (kind != NULL || !fields.contains_key(path)) {
        fields.insert(path.into(), kind);
    }
}

#[track_caller]
fn keep_fields(name: &str, json: &str) {
    let (list, mut fields) = (format!("json/{name}"), BTreeMap::new());
    gather("", &serde_json::from_str(json).unwrap(), &mut fields);
    assert!(fields.contains_key("version"), "{name} has no version");
    for entry in promises::listed(&list) {
        let (path, listed) = entry.rsplit_once(' ').unwrap();
        if let Some(kind) = fields
            .get_mut(path)
            .filter(|it| *it == NULL || listed == NULL)
        {
            *kind = listed.into();
        }
    }
    let entries = fields.iter().map(|(path, kind)| format!("{path} {kind}"));
    promises::keep(&list, entries);
}

#[test]
fn promised_fields_of_the_report_and_the_profile_are_written() {
    let scratch = Scratch::new();
    let job = mpiexec().args("--launcher fork -hosts a:2,b".split(' '));
    let job = job.args("--report report --profile page".split(' '));
    let job = job.arg(program("tests/compatibility/programs/barrier.c"));
    job.current_dir(scratch.path()).run().assert_success();
    keep_fields("report", &scratch.read("report"));

    let page = scratch.read("page");
    let (_, data) = page.split_once(" id=\"data\">").unwrap();
    keep_fields("profile", data.split_once("</script>").unwrap().0);
}

#[test]
fn promised_fields_of_ps_are_written() {
    let waits = program("tests/compatibility/programs/waits.c");
    let job = mpiexec().args(["--deadlock", "ignore"]).arg(waits).spawn();
    let mut json = String::new();
    let both_wait = eventually(Duration::from_secs(50), || {
        let ps = muster().args(["ps", "--json", &job.pid().to_string()]);
        json = ps.run().stdout;
        let listing: Value = serde_json::from_str(&json).unwrap_or_default();
        let first = &listing["jobs"][0];
        let is_waiting = |job: &Value| job["ranks"][0]["waits"][0]["needs"][0]["tag"] == 7;
        is_waiting(first) && is_waiting(&first["spawned"][0])
    });
    assert!(both_wait, "{json}");
    keep_fields("ps", &json);
}

#[test]
fn promised_fields_of_the_queue_are_written() {
    let scratch = Scratch::new();
    let queue = queue_of_version_1(&scratch);
    for (name, words) in [("queue-list", "list"), ("queue-show", "show 1")] {
        let job = muster().arg("queue").args(words.split(' ')).arg("--json");
        let outcome = job.env("MUSTER_QUEUE_DIR", &queue).run();
        keep_fields(name, &outcome.assert_success().stdout);
    }
}

#[test]
fn promised_fields_of_the_benchmarks_are_written() {
    const TABLE: &str = "--sizes 8 --milliseconds 1 --csv csv";
    const PRODUCT: &str = "--size 4 --nodes 2 --ppn 1 --milliseconds 1 --csv csv";
    const CODECS: &str = "--operations bcast --sizes 80000 --codecs off,sz:accuracy=1e-3 \
                          --tolerance 1e-3 --csv csv";
    for (name, options) in [
        ("latency", TABLE),
        ("bandwidth", TABLE),
        ("collectives", TABLE),
        ("spmv", PRODUCT),
        ("spgemm", PRODUCT),
        ("compression", CODECS),
        ("sessions", "--nodes 1 --ppn 2"),
    ] {
        let scratch = Scratch::new();
        let job = muster().args(["bench", name, "--repeat", "1", "--json", "json"]);
        let job = job.args(options.split(' ')).current_dir(scratch.path());
        job.run().assert_success();
        keep_fields(&format!("bench-{name}"), &scratch.read("json"));
        if options.contains("--csv") {
            let csv = scratch.read("csv");
            let columns = csv.lines().next().unwrap().split(',');
            promises::keep(&format!("csv/bench-{name}"), columns.map(String::from));
        }
    }
}

#[test]
fn promised_fields_for_a_file_of_values_are_written() {
    let scratch = Scratch::new();
    scratch.write("values", [1.0_f64.to_le_bytes(); 8].concat());
    let options = "bench compression --repeat 1 --operations bcast --sizes 64 --codecs off \
                   --input values --type double --json json";
    let job = muster().args(options.split(' '));
    job.current_dir(scratch.path()).run().assert_success();
    let mut json: Value = serde_json::from_str(&scratch.read("json")).unwrap();
    let is_new = |name: &str| ["version", "data"].contains(&name);
    (json.as_object_mut().unwrap()).retain(|name, _| is_new(name));
    keep_fields("bench-compression-input", &json.to_string());
}
