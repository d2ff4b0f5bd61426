//! Error handlers and error codes (MPI-5.0 sections 9.3 to 9.5).

use support::{Outcome, mpiexec, passes, program};

passes! {
    handlers_are_inherited_and_codes_can_be_added: "errhandler/handlers" at [2];
}

/// When the mistake is made, its class, and what the message says.
const MISTAKES: [(&str, i32, &str); 3] = [
    ("before", 5, "MPI_Init"),
    ("during", 11, "MPI_Cartdim_get: invalid topology"),
    ("after", 5, "MPI_Finalize"),
];

fn misuse(flags: &[&str], moment: &str) -> Outcome {
    let executable = program("tests/mpi/programs/errhandler/misuse.c");
    let job = mpiexec().ranks(1).args(flags).arg(executable).arg(moment);
    job.run()
}

#[test]
fn by_default_an_error_ends_the_job_and_names_its_cause() {
    for (moment, class, cause) in MISTAKES {
        let outcome = misuse(&[], moment);
        outcome.assert_code(class).assert_stdout("");
        outcome.assert_stderr_contains(cause);
    }
}

#[test]
fn the_launcher_chooses_the_initial_handler() {
    for (moment, class, _) in MISTAKES {
        let outcome = misuse(&["-initial-errhandler", "mpi_errors_return"], moment);
        let expected = format!("returned {class}\n");
        outcome.assert_success().assert_stdout(&expected);
    }
}
