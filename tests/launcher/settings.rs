//! Flags, variables and `muster.toml` together.

use support::{Job, Scratch};

use crate::shell::{assert_message, assert_refused, ranks};

fn in_directory(scratch: &Scratch, flags: &str) -> Job {
    let job = ranks(flags, "echo").current_dir(scratch.path());
    job.env("XDG_CONFIG_HOME", scratch.join("config"))
}

#[test]
fn a_flag_beats_a_variable_which_beats_the_nearest_file() {
    let scratch = Scratch::new();
    let hosts = |slots: usize| scratch.write(format!("{slots}"), format!("localhost:{slots}"));
    let expect = |job: Job, count| {
        job.run()
            .assert_success()
            .assert_stdout(&"\n".repeat(count));
    };
    scratch.write(
        "config/muster/muster.toml",
        format!("hostfile = {:?}", hosts(2)),
    );
    expect(in_directory(&scratch, ""), 2);
    scratch.write(
        "muster.toml",
        format!("\u{feff}version = 1\r\nhostfile = {:?}\r\n", hosts(3)),
    );
    expect(in_directory(&scratch, ""), 3);
    expect(
        in_directory(&scratch, "").env("MUSTER_CONFIG", "/dev/null"),
        1,
    );
    expect(
        in_directory(&scratch, "").env("HYDRA_HOST_FILE", hosts(4)),
        4,
    );
    expect(
        in_directory(&scratch, "-f 2").env("MUSTER_HOSTFILE", hosts(4)),
        2,
    );
    expect(in_directory(&scratch, "-host 127.0.0.1"), 1);
}

#[test]
fn an_unknown_name_gets_the_nearest_and_the_job_runs() {
    let outcome = ranks("", "echo ran").env("MUSTER_TIMOUT", "5").run();
    assert_message(
        outcome.assert_stdout("ran\n"),
        0,
        "did you mean MUSTER_TIMEOUT?",
    );
}

#[test]
fn a_bad_value_is_refused_with_its_source() {
    let outcome = ranks("", "echo").env("MUSTER_BIND_TO", "sockit").run();
    assert_refused(
        outcome.assert_stderr_contains("MUSTER_BIND_TO: "),
        "did you mean socket?",
    );
    assert_refused(
        &ranks("", "echo").env("MPIEXEC_TIMEOUT", "1m").run(),
        "MPIEXEC_TIMEOUT: \"1m\"",
    );
    let scratch = Scratch::new();
    scratch.write("muster.toml", "\nversion = 2");
    assert_refused(
        &in_directory(&scratch, "").run(),
        "muster.toml:2: the file has version 2",
    );
}

#[test]
fn the_initial_error_handler_reaches_the_ranks() {
    let outcome = ranks(
        "-initial-errhandler mpi_errors_return",
        "echo $MUSTER_INITIAL_ERRHANDLER",
    )
    .run();
    outcome
        .assert_success()
        .assert_stdout("mpi_errors_return\n");
}
