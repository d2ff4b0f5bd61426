//! `muster bench spmv` and `spgemm`.

use serde_json::{Value, json};
use support::Scratch;

use crate::harness::{auditor, bench, measure};

const MODES: [&str; 6] = ["direct", "2step", "3step", "auto", "indexed", "p2p"];

/// The steps, messages and bytes of a mode.
fn traffic(level: &Value, mode: &str) -> [u64; 3] {
    let modes = level["modes"].as_array().unwrap();
    let mode = modes.iter().find(|it| it["mode"] == mode).unwrap();
    ["steps", "messages", "bytes"].map(|name| mode[name].as_u64().unwrap())
}

/// Every entry is there, so every rank needs all that the others own.
fn full_matrix(size: usize) -> String {
    let values = (0..size * size).map(|place| format!("{}\n", place + 1));
    let values: String = values.collect();
    format!("%%MatrixMarket matrix array integer general\n{size} {size}\n{values}")
}

#[test]
fn each_mode_sends_what_it_should_between_nodes() {
    let scratch = Scratch::new();
    scratch.write("full.mtx", full_matrix(12));
    // Each of 6 ranks has 2 rows, and 4 ranks on other nodes. A row of the transpose has 12 entries.
    for (product, part) in [("spmv", 2 * 8), ("spgemm", 2 * 12 * 16)] {
        let (_, json) = measure(
            &scratch,
            &format!("{product} --matrix full.mtx --nodes 3 --ppn 2"),
        );
        let level = &json["levels"][0];
        assert_eq!(json["traffic"], "counters");
        assert_eq!(traffic(level, "direct"), [1, 24, 24 * part]);
        assert_eq!(traffic(level, "p2p"), [1, 24, 24 * part]);
        assert_eq!(traffic(level, "2step"), [2, 12, 24 * part]);
        assert_eq!(traffic(level, "3step"), [3, 6, 24 * part]);
        assert_eq!(traffic(level, "indexed"), [3, 6, 12 * part]);
    }
}

#[test]
fn every_level_is_reported_in_every_form() {
    let scratch = Scratch::new();
    for (arguments, rows, entries) in [
        (
            "spmv --problem anisotropic --size 14 --angle -30",
            196,
            40 * 40,
        ),
        ("spgemm --size 7", 343, 19 * 19 * 19),
    ] {
        let files = "--nodes 2 --ppn 3 --svg out.svg --csv out.csv";
        let (outcome, json) = measure(&scratch, &format!("{arguments} {files}"));
        let levels = json["levels"].as_array().unwrap();
        assert_eq!(json["version"], 1);
        assert_eq!([&levels[0]["rows"], &levels[0]["entries"]], [rows, entries]);
        assert!(levels.len() > 1 && levels.last().unwrap()["rows"].as_u64() <= Some(16));
        let (svg, csv) = (scratch.read("out.svg"), scratch.read("out.csv"));
        for (index, mode) in MODES.into_iter().enumerate() {
            for timing in levels.iter().map(|level| &level["modes"][index]) {
                assert_eq!(timing["mode"], mode);
                assert_eq!(timing["samples"].as_array().unwrap().len(), 2);
            }
            assert_eq!(
                outcome.stdout.matches(&format!(" {mode} ")).count(),
                levels.len()
            );
            assert_eq!(csv.matches(&format!(",{mode},")).count(), levels.len());
            assert!(svg.contains(&format!(">{mode}<")));
        }
    }
}

#[test]
fn a_matrix_may_be_oblong_and_smaller_than_the_job() {
    let scratch = Scratch::new();
    let file = "%%MatrixMarket matrix coordinate pattern general\r\n2 3 2\r\n1 3\r\n2 1\r\n";
    scratch.write("<a&b>.mtx", file);
    for arguments in [
        "spmv --nodes 2 --ppn 2",
        "spgemm --nodes 2 --ppn 2",
        "spmv -n 1",
    ] {
        let (outcome, json) = measure(
            &scratch,
            &format!("{arguments} --matrix <a&b>.mtx --svg out.svg"),
        );
        outcome.assert_stdout_contains("Level 0 is not coarsened: it is not square.");
        assert_eq!(
            json["problem"],
            json!({"kind": "file", "name": "<a&b>.mtx"})
        );
        assert!(scratch.read("out.svg").contains("&lt;a&amp;b&gt;.mtx"));
    }
}

#[test]
fn a_wrong_exchange_gives_no_figure() {
    let scratch = Scratch::new();
    let auditor = auditor(&scratch, "stale");
    for product in ["spmv", "spgemm"] {
        let arguments =
            format!("{product} --size 5 --nodes 2 --ppn 1 --modes 3step -- -genv LD_AUDIT");
        let outcome = bench(&scratch, &arguments).arg(&auditor).run();
        outcome.assert_code(1).assert_stdout("");
        outcome.assert_stderr_contains("wrong result on level 0: in mode 3step");
    }
}

#[test]
fn bad_input_is_refused_before_any_job() {
    let scratch = Scratch::new();
    scratch.write("bad.mtx", full_matrix(2).replace("\n3\n", "\n3,5\n"));
    for (arguments, complaint) in [
        (
            "--matrix bad.mtx",
            "bad.mtx, line 5: \"3,5\" is not an integer",
        ),
        ("--matrix none.mtx", "cannot read none.mtx: "),
        ("--matrix .", "cannot read .: it is not a regular file"),
        ("--matrix bad.mtx --size 4", "cannot be used with"),
        ("--size 195", "help: lower it to 194"),
        (
            "--size 4294967295 --problem anisotropic",
            "help: lower it to 4472",
        ),
        ("--angle 30", "help: add --problem anisotropic"),
        (
            "--problem anisotropic --epsilon nan",
            "it must be a number from 0 to 1",
        ),
        ("--modes direct,4step", "possible values: direct, 2step"),
    ] {
        // If a job were tried, mpiexec would complain of this flag.
        let outcome = bench(&scratch, &format!("spmv {arguments} -- --no-such-flag")).run();
        outcome
            .assert_code(2)
            .assert_stdout("")
            .assert_stderr_contains(complaint);
        assert!(!outcome.stderr.contains("mpiexec"), "{outcome}");
    }
}
