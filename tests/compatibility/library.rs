//! The names that programs give the library as text.

use support::{Scratch, mpiexec, program, promises};

fn names_from(source: &str) -> Vec<String> {
    let scratch = Scratch::new();
    scratch.write("hosts", "listed\n");
    let job = mpiexec().args("--launcher fork -hosts first".split(' '));
    let job = job.arg(program(&format!("tests/compatibility/programs/{source}")));
    let outcome = job.current_dir(scratch.path()).run();
    let lines = outcome.assert_success().stdout.lines();
    lines.map(String::from).collect()
}

#[test]
fn promised_info_keys_are_understood() {
    promises::keep("info-keys", names_from("info_keys.c"));
}

#[test]
fn promised_names_of_the_tool_interface_are_found() {
    promises::keep("tool-names", names_from("tool_names.c"));
}
