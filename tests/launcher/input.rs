//! Standard input from files and pipes.

use std::io::Write;

use support::Scratch;

use crate::shell::{ranks, shell};

#[test]
fn megabytes_that_are_read_slowly_arrive_exactly() {
    let bytes: Vec<u8> = (0..20_000_000_u32).map(|i| (i % 253) as u8).collect();
    let script = "sleep 0.3; dd bs=1 count=999 2>/dev/null; sleep 0.3; cat";
    let outcome = ranks("-n 2", script).input(bytes.clone()).run();
    assert!(outcome.assert_success().stdout_bytes == bytes);
}

#[test]
fn one_rank_reads_and_the_others_see_the_end_at_once() {
    for (flags, lines) in [
        ("", ["0 4", "1 0"]),
        ("--stdin 1", ["0 0", "1 4"]),
        ("--stdin none", ["0 0", "1 0"]),
    ] {
        let outcome = ranks(&format!("-n 2 {flags}"), "echo $rank $(wc -c)")
            .input("data")
            .run();
        outcome.assert_success().assert_lines(lines);
    }
}

#[test]
fn input_that_never_ends_does_not_hold_the_job() {
    let mut job = ranks("-n 2", "head -n 1").piped_stdin().spawn();
    let mut stdin = job.take_stdin();
    stdin.write_all(b"one\n").unwrap();
    job.wait().assert_success().assert_stdout("one\n");
}

#[test]
fn input_that_no_rank_reads_stays_for_the_next_command() {
    let scratch = Scratch::new();
    scratch.write("cases", "a\nb\n");
    let script = r#"while read -r case; do "$mpiexec" -n 1 echo "$case"; done <cases"#;
    shell(script)
        .current_dir(scratch.path())
        .run()
        .assert_stdout("a\nb\n");
}

#[test]
fn closed_standard_streams_do_no_harm() {
    shell(r#""$mpiexec" -n 2 sh -c 'cat; echo; exit 7' <&- >&- 2>&-"#)
        .run()
        .assert_code(7);
}
