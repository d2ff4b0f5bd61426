//! Programs named in a file.

use support::{Outcome, Scratch};

use crate::shell::{assert_refused, with_flags};

fn run(flags: &str, contents: impl AsRef<[u8]>) -> Outcome {
    let scratch = Scratch::new();
    scratch.write("job", contents);
    with_flags(flags).current_dir(scratch.path()).run()
}

const JOB: &str =
    "# The solver's job\n-l\n\n-n 2 \\\n  echo 'a  b' \":\" # two\n-env V=1 printenv V : echo é\n";
const OUTPUT: [&str; 4] = ["[0] a  b :", "[1] a  b :", "[2] 1", "[3] é"];

#[test]
fn each_line_or_colon_starts_a_program() {
    for flags in ["-configfile job", "--app job", "-file job"] {
        run(flags, JOB).assert_success().assert_lines(OUTPUT);
    }
}

#[test]
fn a_file_saved_on_windows_means_the_same() {
    let windows = format!("\u{feff}{}", JOB.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for contents in [windows.trim_end().as_bytes(), &utf16] {
        run("-configfile job", contents)
            .assert_success()
            .assert_lines(OUTPUT);
    }
}

#[test]
fn flags_on_the_command_line_are_the_defaults_of_every_line() {
    let outcome = run(
        "-n 2 -configfile job -env V 1",
        "printenv V\n-n 1 -env V 2 printenv V",
    );
    outcome.assert_success().assert_lines(["1", "1", "2"]);
}

#[test]
fn a_fault_is_named_by_file_and_line() {
    for (contents, complaint) in [
        (
            "echo\n\n-n x echo",
            "job:3: -n: \"x\" is not a whole number",
        ),
        (
            "-n 1 \\\n -wdri . echo",
            "job:2: unknown flag -wdri; did you mean -wdir?",
        ),
        ("echo\n-n 2\necho", "job:2: no program follows"),
        ("echo 'a", "job:1: a quote is not closed"),
        (
            "-configfile job",
            "job:1: a config file cannot name another",
        ),
        (
            "echo\n--help",
            "job:2: --help and --version belong on the command line",
        ),
        ("# nothing", "job names no program"),
        ("echo\0", "cannot read job: it is not text"),
    ] {
        assert_refused(&run("-configfile job", contents), complaint);
    }
    assert_refused(
        &run("-configfile other", ""),
        "cannot read other: No such file",
    );
    assert_refused(&run("-configfile job echo", "echo"), "not in both");
}
