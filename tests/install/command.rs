//! The `muster` command.

use support::{mpirun, muster};

#[test]
fn the_version_names_muster() {
    let version = format!("Muster {}\n", env!("CARGO_PKG_VERSION"));
    muster().arg("--version").run().assert_stdout(&version);
}

#[test]
fn run_and_mpirun_start_jobs_as_mpiexec_does() {
    for launcher in [muster().arg("run"), mpirun()] {
        let job = launcher.args(["-np", "2", "sh", "-c", "echo $PMI_RANK $0", "--help"]);
        let outcome = job.run();
        outcome
            .assert_success()
            .assert_lines(["0 --help", "1 --help"]);
    }
}

#[test]
fn a_misspelt_subcommand_gets_the_nearest_one() {
    let outcome = muster().arg("instal").run();
    outcome.assert_code(2).assert_stderr_contains("'install'");
}

#[test]
fn info_gives_each_setting_with_its_source() {
    let outcome = muster().arg("info").env("MPIEXEC_TIMEOUT", "77").run();
    outcome.assert_success();
    outcome.assert_stdout_contains(" 77 (MPIEXEC_TIMEOUT)\n");
    outcome.assert_stdout_contains(" (default)\n");
}

#[test]
fn info_refuses_a_bad_setting() {
    let outcome = muster().arg("info").env("MUSTER_TIMEOUT", "soon").run();
    outcome
        .assert_code(2)
        .assert_stderr_contains("MUSTER_TIMEOUT");
}
