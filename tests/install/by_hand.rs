//! Linking with `-lbproc -lmpi`, and starting the result with no launcher.

use std::path::Path;

use support::{Job, Outcome, Scratch, direct, library_directory, muster, repository};

fn link(root: &Path, flags: &[&str], output: &Path) -> Outcome {
    let job = Job::new("cc").arg(repository("tests/launcher/programs/direct.c"));
    let job = job.arg("-I").arg(repository("tests/mpi/programs"));
    let job = job.arg("-I").arg(root.join("include"));
    let job = job.arg("-L").arg(root.join("lib")).args(flags);
    job.arg("-o").arg(output).run()
}

#[test]
fn a_program_linked_by_hand_finds_its_library_and_its_launcher() {
    let scratch = Scratch::new();
    let (installed, app) = (scratch.join("two words, it's"), scratch.join("app"));
    let install = muster().args(["install", "--prefix"]).arg(&installed);
    install.run().assert_success();
    let unpacked = library_directory();
    for root in [&installed, unpacked.parent().unwrap()] {
        (link(root, &["-lbproc", "-lmpi"], &app).assert_success()).assert_stderr("");
        let outcome = direct(&app).env("NP", "2").arg("hello").run();
        outcome.assert_success().assert_lines(["0 of 2", "1 of 2"]);
    }
}

#[test]
fn without_lbproc_another_mpis_library_is_found() {
    let scratch = Scratch::new();
    let unpacked = library_directory();
    let root = unpacked.parent().unwrap();
    scratch.write("other/libmpi.so", "INPUT(the-other-mpi)");
    let other = format!("-L{}", scratch.join("other").display());
    let outcome = link(root, &[&other, "-lmpi"], &scratch.join("app"));
    outcome
        .assert_failure()
        .assert_stderr_contains("the-other-mpi");
}
