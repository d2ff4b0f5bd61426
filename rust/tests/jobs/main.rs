//! The API in real jobs. This program is also their `mpiexec` and their ranks.

mod collectives;
#[path = "../../examples/heat.rs"]
mod heat;
mod messages;
mod sessions;
mod sparse;

use std::env;
use std::process::{ExitCode, Termination};

use libtest_mimic::{Arguments, Trial};
use muster::{Communicator, ErrorClass, Result, Session};
use support::{Job, Outcome};

type Program = (&'static str, fn(&Communicator<'_>) -> Result<()>);

macro_rules! programs {
    ($($function:path),* $(,)?) => {
        &[$((stringify!($function), $function)),*]
    };
}

const PASSING: &[Program] = programs![
    collectives::data_goes_to_the_right_ranks,
    collectives::uneven_parts_go_to_the_right_ranks,
    collectives::every_type_and_operation_is_reduced,
    collectives::nonblocking_forms_overlap,
    collectives::bad_arguments_are_refused,
    messages::go_round_a_ring,
    messages::are_probed_and_received_at_any_length,
    messages::of_the_wrong_length_type_or_address_are_refused,
    messages::of_forgotten_requests_have_arrived_when_the_scope_ends,
    messages::are_tested_awaited_and_cancelled,
    messages::that_fail_are_reported_by_their_scope,
    sessions::groups_give_communicators,
    sessions::threads_work_on_duplicates,
    sparse::patterns_are_discovered_and_then_exchanged,
    sparse::one_bad_list_fails_every_rank,
];

/// Rank 0 fails while the others wait for it: the job's status, and what it must print.
const FAILING: &[(Program, i32, &str)] = &[
    (("a_panic_ends_the_job", sessions::panic), 101, "on purpose"),
    (
        ("a_panic_in_a_scope_ends_the_job", sessions::panic_in_scope),
        101,
        "unfinished",
    ),
    (
        ("an_error_from_main_ends_the_job", sessions::fail),
        1,
        "there is no rank 9 among 3",
    ),
    (("abort_ends_the_job", sessions::abort), 7, "given up"),
];

const TWO_NODES: &[&str] = &["--launcher", "fork", "-hosts", "a:2,b:1", "-n", "3"];
const LAYOUTS: [&[&str]; 4] = [&["-n", "1"], &["-n", "2"], &["-n", "5"], TWO_NODES];

fn main() -> ExitCode {
    let mut arguments: Vec<_> = env::args_os().skip(1).collect();
    match arguments.first() {
        Some(first) if first == "mpiexec" => muster_launcher::run(arguments.split_off(1)),
        Some(first) if muster_launcher::is_helper_flag(first) => muster_launcher::run(arguments),
        Some(first) if first == "rank" => be_rank(&arguments[1].to_string_lossy()).report(),
        _ => libtest_mimic::run(&Arguments::from_args(), trials()).exit_code(),
    }
}

fn be_rank(name: &str) -> Result<()> {
    let mut all = PASSING.iter().chain(FAILING.iter().map(|it| &it.0));
    let Some((_, program)) = all.find(|it| it.0 == name) else {
        return heat::main();
    };
    let session = Session::new()?;
    program(&session.world(name)?)?;
    session.finalize()
}

fn run(layout: &[&str], name: &str) -> Outcome {
    let this = env::current_exe().unwrap();
    let job = Job::new(&this)
        .env("MUSTER_CONFIG", "/dev/null")
        .arg("mpiexec");
    job.args(layout).arg(this).args(["rank", name]).run()
}

fn trials() -> Vec<Trial> {
    fn trial(name: &str, test: impl FnOnce() + Send + 'static) -> Trial {
        Trial::test(name, || {
            test();
            Ok(())
        })
    }
    let mut trials = vec![trial("the_example_gives_one_result_at_any_size", || {
        for layout in LAYOUTS {
            let expected = "after 521 steps the middle is at 0.500\n";
            run(layout, "heat").assert_success().assert_stdout(expected);
        }
    })];
    for (name, _) in PASSING {
        trials.push(trial(name, || {
            for layout in LAYOUTS {
                run(layout, name).assert_success().assert_stderr("");
            }
        }));
    }
    for ((name, _), status, message) in FAILING {
        trials.push(trial(name, || {
            let outcome = run(TWO_NODES, name);
            outcome.assert_code(*status).assert_stderr_contains(message);
        }));
    }
    trials
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(result: Result<T>, class: ErrorClass) {
    assert_eq!(result.unwrap_err().class(), class);
}
