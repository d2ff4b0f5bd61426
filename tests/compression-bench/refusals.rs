//! Bad input gets one message and the status 2, whether the front or a rank finds it.

use libtest_mimic::Trial;
use support::Scratch;

use crate::{assert_no_data_set, bench, trial};

pub fn trials() -> Vec<Trial> {
    vec![trial(bad_input_is_named_once_and_no_result_is_touched)]
}

fn bad_input_is_named_once_and_no_result_is_touched(scratch: &Scratch) {
    scratch.write("odd", [0; 20]);
    scratch.write("short", [0; 8000]);
    scratch.write("old.json", "earlier results");
    for (options, complaint) in [
        ("--operations altoall", "did you mean alltoall?"),
        ("--codecs zpf:accuracy=1", "zfp"),
        ("--sizes 12", "multiples of 8"),
        ("--sizes 1G --nodes 8", "the limit of a data set is 8 GiB"),
        ("--nodes 1", "at least 2 ranks"),
        ("--tolerance -1", "not a number from 0 up"),
        (
            r#"--distribution {"distribution":"gamma","shfit":1}"#,
            "did you mean shift?",
        ),
        (
            "--distribution absent.json",
            "cannot read absent.json: No such file",
        ),
        (
            "--input odd --type double",
            "2 doubles of 8 bytes, and 4 more",
        ),
        (
            "--input short --type float",
            "short holds 2000\nhelp: use --sizes up to 2000",
        ),
        ("--input . --type float", "not a regular file"),
        ("--svg absent/a.svg", "cannot write absent/a.svg"),
        ("--svg new.csv", "named for two formats"),
        // Those that only the job can find.
        ("--hostfile absent", "cannot read absent"),
        (
            "--hosts a,b,c --input short --type float -- --launcher fork",
            "on 3 ranks takes 9",
        ),
        ("--directory absent", "cannot write the data set in"),
        (
            r#"--type float --distribution {"distribution":"gamma","b":1e60}"#,
            "too large for a float",
        ),
    ] {
        let outcome = bench(scratch, &format!("--json old.json --csv new.csv {options}")).run();
        outcome
            .assert_code(2)
            .assert_stdout("")
            .assert_stderr_contains(complaint);
        assert!(outcome.stderr.matches("help:").count() <= 1, "{outcome}");
        assert_eq!(scratch.read("old.json"), "earlier results");
        assert!(!scratch.join("new.csv").exists());
        assert_no_data_set(scratch.path());
    }
}
